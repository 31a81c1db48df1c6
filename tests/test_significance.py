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


def p_value(metric, *systems):
    own = ({seed: significance.by_example(metric, x[seed]) for seed in x} for x in systems)
    pooled = significance.pooled_difference(metric, *systems)
    return significance.cautious(significance.difference(*own), pooled).p


def rare_rejections(sizes, seeds=1, trials=TRIALS):
    """Of equal classifiers by macro F1. They are right half of the time on the later classes."""
    rng, labels, gold = np.random.default_rng(0), list("abcde"), np.repeat(range(5), sizes)

    def run():
        is_right = rng.random(len(gold)) < np.where(gold < 2, 0.9, 0.5)
        predicted = np.where(is_right, gold, gold == 0)
        return class_metrics.outcomes(Column(labels, gold), Column(labels, predicted))

    def macro_f1(totals):
        return class_metrics.from_outcomes(totals["outcomes"], labels)["macro_f1"]

    pairs = (({seed: run() for seed in range(seeds)} for _ in "ab") for _ in range(trials))
    return np.mean([p_value(macro_f1, *pair) < 0.05 for pair in pairs])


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
            systems.append({seed: draw(rng, run, sizes) for seed, run in enumerate(runs, first)})
        found.append(p_value(lambda x: metrics(x)[metric], *systems) < 0.05)
    return np.mean(found)


@pytest.mark.parametrize("metric", KINDS)
@pytest.mark.parametrize(
    ("seeds", "spread", "paired"), [(1, 0, True), (3, 0.3, True), (5, 0.1, True), (5, 0.1, False)]
)
def test_equal_systems_are_told_apart_about_one_time_in_twenty(metric, seeds, spread, paired):
    assert 0.015 < rejections(metric, seeds, spread, paired=paired) < 0.085


@pytest.mark.parametrize("metric", KINDS)
def test_two_seeds_err_on_the_safe_side(metric):
    assert rejections(metric, 2, 0.3) < 0.06


@pytest.mark.parametrize("sizes", [(250, 240, 5, 3, 2), (300, 190, 8, 1, 1), (100,) * 5])
def test_rare_classes_make_no_false_findings(sizes):
    assert rare_rejections(sizes) < 0.075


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
