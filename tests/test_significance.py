import numpy as np
import pytest
from scipy import stats

from dnlp.data.arrays import Column
from dnlp.run import significance
from dnlp.tasks import class_metrics
from dnlp.tasks.base import summed
from dnlp.tasks.scores import Scores
from dnlp.tasks.spans import SpanTagging

EXAMPLES, TRIALS = 500, 400


def classified(rng, skill, sizes):
    right = (skill > 0).astype(int)
    return class_metrics.outcomes(Column(["a"], right * 0), Column(["b", "a"], right))


def tagged(rng, skill, sizes):
    gold = sizes // 10
    matched = rng.binomial(gold, stats.norm.cdf(skill))
    found = matched + rng.binomial(gold + 1, stats.norm.cdf(-skill) / 2)
    counts = dict.fromkeys(["tokens", "correct", "unseen_tokens", "unseen_correct"], sizes)
    return counts | {"gold/X": gold, "found/X": found, "matched/X": matched}


def modelled(rng, skill, sizes):
    counts = dict.fromkeys(["tokens", "known_tokens", "words", "bytes", "unknown_words"], sizes)
    return counts | dict.fromkeys(["log_probability", "known_log_probability"], sizes * (skill - 6))


KINDS = {
    "accuracy": (classified, lambda x: class_metrics.from_outcomes(x["outcomes"], ["a", "b"])),
    "f1": (tagged, SpanTagging().metrics),
    "perplexity": (modelled, Scores.metrics),
}


def rejections(metric, seeds, seed_spread, gain=0.0, paired=True, trials=TRIALS):
    """Examples differ in difficulty, and suit one system better; seeds are luckier or not."""
    (draw, metrics), rng, found = KINDS[metric], np.random.default_rng(0), []
    for _ in range(trials):
        ease, sizes = rng.normal(1, 1, EXAMPLES), rng.integers(1, 40, EXAMPLES)
        systems = []
        for first, skill in (0, ease + gain), (0 if paired else 100, ease):
            skill = skill + rng.normal(0, 0.5, EXAMPLES)
            runs = (
                skill
                + rng.normal(0, seed_spread, (seeds, 1))
                + rng.normal(0, 0.5, (seeds, EXAMPLES))
            )
            values = (
                significance.by_example(lambda x: metrics(x)[metric], draw(rng, run, sizes))
                for run in runs
            )
            systems.append(dict(enumerate(values, first)))
        found.append(significance.difference(*systems).p < 0.05)
    return np.mean(found)


@pytest.mark.parametrize("metric", KINDS)
@pytest.mark.parametrize(
    ("seeds", "spread", "paired"), [(1, 0, True), (3, 0.3, True), (5, 0.1, True), (5, 0.1, False)]
)
def test_equal_systems_are_told_apart_about_one_time_in_twenty(metric, seeds, spread, paired):
    assert 0.015 < rejections(metric, seeds, spread, paired=paired) < 0.085


@pytest.mark.parametrize("metric", KINDS)
def test_two_seeds_err_on_the_safe_side(metric):
    assert rejections(metric, 2, 0.3) < 0.085


@pytest.mark.parametrize("metric", KINDS)
def test_a_planted_difference_is_found(metric):
    assert rejections(metric, 5, 0.1, gain=0.5, trials=50) > 0.9


def test_with_one_seed_it_is_the_paired_t_test():
    one, other = np.random.default_rng(0).normal(0, 1, (2, 30))
    found, known = significance.difference({0: one}, {0: other}), stats.ttest_rel(one, other)
    assert found.p == pytest.approx(known.pvalue)
    assert found.value + found.margin() == pytest.approx(known.confidence_interval().high)
    assert significance.difference({0: one}, {0: one}).p == 1


@pytest.mark.parametrize("metric", KINDS)
def test_the_spread_over_examples_is_the_bootstraps(metric):
    (draw, metrics), rng = KINDS[metric], np.random.default_rng(0)
    statistics = draw(rng, rng.normal(1, 1, EXAMPLES), rng.integers(1, 40, EXAMPLES))

    def resampled(rows):
        taken = {
            name: Column(x.types, x.ids[rows]) if isinstance(x, Column) else x[rows]
            for name, x in statistics.items()
        }
        return metrics(summed(taken))[metric]

    values = significance.by_example(lambda x: metrics(x)[metric], statistics)
    spread = np.std([resampled(rows) for rows in rng.integers(EXAMPLES, size=(2000, EXAMPLES))])
    assert values.mean() == pytest.approx(resampled(np.arange(EXAMPLES)))
    assert values.std() / EXAMPLES**0.5 == pytest.approx(spread, rel=0.05)


def test_holm():
    assert significance.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
