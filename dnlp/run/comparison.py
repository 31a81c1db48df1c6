"""Systems side by side: their means over seeds, and which of their differences can be trusted."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np

from dnlp.data import named
from dnlp.data.files import json_line
from dnlp.errors import UserError, suggest
from dnlp.run import scored, significance, systems
from dnlp.run.data_settings import Data
from dnlp.run.environment import checksum_of
from dnlp.run.folder import Run, flatten
from dnlp.run.saved import load_model, load_task
from dnlp.run.systems import System
from dnlp.tasks.base import Statistics, is_percentage, lower_is_better

_ROUNDING = 1e-4  # Of slopes that are taken numerically.


@dataclass(frozen=True)
class Row:
    """One system. An interval is at 95%. What cannot be estimated is None."""

    system: System
    mean: float
    std: float | None  # Over seeds.
    interval: tuple[float, float] | None
    difference: float | None = None  # From the baseline, whose own row has none.
    difference_interval: tuple[float, float] | None = None
    p: float | None = None
    p_holm: float | None = None


@dataclass(frozen=True)
class Comparison:
    """Of systems that were scored on the same examples. The best comes first."""

    metric: str
    split: str
    examples: int
    rows: list[Row]
    baseline: System
    tests: int  # That the p-values are corrected for.


@dataclass(frozen=True)
class _Scores:
    """A run's scores on one split."""

    run: Run
    split: str
    metric: str
    trust: bool

    @property
    def value(self) -> float:
        return flatten(self.run.metrics[self.split])[self.metric]

    @cached_property
    def statistics(self) -> Statistics:
        if scored.statistics_file(self.run.dir, self.split).exists():
            return scored.read_statistics(self.run.dir, self.split)
        data = Data(**self.run.config["data"])
        file = data.files().get(self.split)
        if not file or checksum_of(file, True) != self.run.environment["data"][file]:
            raise UserError(
                f"{self.run.dir} has no statistics/, nor a {self.split} file as it was to score "
                f"again. Run it anew: dnlp train {self.run.dir / 'config.yaml'}"
            )
        trained = load_model(self.run.dir, trust=self.trust)
        examples = trained.task.read(named.locate(file), **data.reading())
        return trained.task.statistics(examples, trained.model.predict(examples))

    @cached_property
    def examples(self) -> str:
        """A checksum of what was scored, with its gold labels."""
        digest = hashlib.sha256()
        for record in scored.read_records(self.run.dir, self.split):
            keys = ["text", "words", "gold"] + ["tokens"] * ("tags" in record)
            digest.update(json_line([record.get(key) for key in keys]).encode(errors="replace"))
        return digest.hexdigest()

    @cached_property
    def units(self) -> list[Any]:
        """A perplexity is flattered by shorter units, and by more unknown ones."""
        names = ("tokens", "known_tokens") if "perplexity" in self.metric else ()
        return [self.statistics[name].tolist() for name in names if name in self.statistics]

    @cached_property
    def task(self) -> Any:
        return load_task(self.run.dir, self.trust)

    def of_totals(self, totals: significance.Totals) -> float:
        return flatten(self.task.metrics(totals))[self.metric]

    @cached_property
    def by_example(self) -> np.ndarray:
        values = significance.by_example(self.of_totals, self.statistics)
        return values + (self.value - values.mean())  # Folds are averaged, and not pooled.


@dataclass(frozen=True)
class _Scored:
    system: System
    seeds: dict[int, _Scores]

    @classmethod
    def of(cls, system: System, *how: Any) -> Self:
        return cls(system, {seed: _Scores(run, *how) for seed, run in system.runs.items()})

    @property
    def first(self) -> _Scores:
        return next(iter(self.seeds.values()))

    @cached_property
    def mean(self) -> float:
        return float(np.mean([scores.value for scores in self.seeds.values()]))

    @cached_property
    def table(self) -> dict[int, np.ndarray] | None:
        # Only seeds can vary a metric that no scored example bears on.
        is_fixed = self.first.metric in getattr(self.first.task, "model_metrics", ())
        if not math.isfinite(self.mean) or (is_fixed and len(self.seeds) < 2):
            return None
        table = {seed: scores.by_example for seed, scores in self.seeds.items()}
        return table if all(len(x) > 1 for x in table.values()) else None

    def minus(self, other: Self) -> significance.Estimate:
        assert self.table and other.table
        own = significance.difference(self.table, other.table)
        if getattr(self.first.task, "is_unsupervised", False):  # Two runs' states do not line up.
            return own
        both = ({seed: x.statistics for seed, x in entry.seeds.items()} for entry in (self, other))
        return significance.cautious(
            own, significance.pooled_difference(self.first.of_totals, *both)
        )


def compare(
    paths: Iterable[str | Path],
    metric: str | None = None,
    split: str | None = None,
    baseline: str | Path | None = None,
    by_data: bool = False,
    trust: bool = False,
) -> list[Comparison]:
    runs = systems.find_runs(paths)
    split = _choose_split(runs, split)
    metric = _choose_metric(runs, split, metric, trust)
    by_examples: dict[str, list[_Scored]] = defaultdict(list)
    entries = [_Scored.of(system, split, metric, trust) for system in systems.group(runs)]
    for entry in entries:
        by_examples[entry.first.examples].append(entry)
    families = list(by_examples.values())
    for family in families if by_data else [entries]:
        _refuse_other_data([scores for entry in family for scores in entry.seeds.values()])
    return [_compare(x, _named(x, baseline, entries) if baseline else None) for x in families]


def _choose_split(runs: Sequence[Run], split: str | None) -> str:
    for name in [split] if split else ["test", "dev"]:
        if all(name in run.metrics for run in runs):
            return name
    lacking = next(run for run in runs if (split or "test") not in run.metrics)
    raise UserError(
        f"{lacking.dir} has no {split or 'test'} scores. Train with data.{split or 'test'}, or "
        "leave it out."
    )


def _choose_metric(runs: Sequence[Run], split: str, metric: str | None, trust: bool) -> str:
    chosen = metric or load_task(runs[0].dir, trust).metric
    for run in runs:
        own = [name for name, x in flatten(run.metrics[split]).items() if isinstance(x, float)]
        if chosen not in own:
            advice = suggest(chosen, own) if metric else "Name one that all have with --metric."
            raise UserError(f"{run.dir} has no {split} metric '{chosen}'. {advice}")
    return chosen


def _refuse_other_data(every: Sequence[_Scores]) -> None:
    for other in every[1:]:
        pair = f"{every[0].run.dir} and {other.run.dir}"
        if other.examples != every[0].examples:
            raise UserError(
                f"{pair} were scored on different {other.split} data, so they cannot be paired. "
                "For a table of each data set, add --by-data."
            )
        if other.units != every[0].units:
            raise UserError(
                f"{pair} have different vocabularies, so their perplexities do not compare. "
                "Try --metric bits_per_byte."
            )


def _named(family: Sequence[_Scored], baseline: str | Path, every: Sequence[_Scored]) -> _Scored:
    """By one of its runs, by a run like it on other data, or by words of its name."""

    def other_than_data(entry: _Scored) -> dict[str, str]:
        return {key: x for key, x in entry.system.settings.items() if not key.startswith("data.")}

    def has_the_words(entry: _Scored) -> bool:
        settings = entry.system.settings
        return words <= {*settings.values(), *(f"{key}={x}" for key, x in settings.items())}

    path, words = Path(baseline).expanduser().resolve(), set(str(baseline).split())
    found = [x for x in every if any(run.dir.resolve() == path for run in x.system.runs.values())]
    if not found:
        found = list(filter(has_the_words, family))
    elif found[0] not in family:
        found = [x for x in family if other_than_data(x) == other_than_data(found[0])]
    if len(found) != 1:
        raise UserError(
            f"--baseline {baseline} fits {len(found)} of the systems. Give one's run folder, or "
            f"its settings, as in '{family[-1].system.name}'."
        )
    return found[0]


def _around(
    value: float, estimate: significance.Estimate, low: float, high: float
) -> tuple[float, float] | None:
    """None where nothing was seen to vary, which is not to say that nothing does."""
    if (margin := estimate.margin()) < _ROUNDING:
        return None
    return max(low, value - margin), min(high, value + margin)


def _compare(family: list[_Scored], given: _Scored | None) -> Comparison:
    metric, split, task = family[0].first.metric, family[0].first.split, family[0].first.task
    low, high = (0.0, 100.0) if is_percentage(metric) else (-math.inf, math.inf)
    family = sorted(family, key=lambda x: x.mean if lower_is_better(metric, task) else -x.mean)
    base = given or family[0]
    # The best was picked by these very scores, so any pair might have been the one shown.
    pairs = [(base, x) for x in family if x is not base] if given else combinations(family, 2)
    tests = [(a, b, b.minus(a)) for a, b in pairs if a.table and b.table]
    adjusted = significance.holm([estimate.p for *_, estimate in tests])
    against = {id(b): (x, p) for (a, b, x), p in zip(tests, adjusted, strict=True) if a is base}

    rows, examples = [], 0
    for entry in family:
        values, std, interval = [scores.value for scores in entry.seeds.values()], None, None
        if entry.table:
            table = np.array([*entry.table.values()])
            interval = _around(entry.mean, significance.estimate(table), low, high)
            examples = table.shape[1]
        if len(values) > 1 and math.isfinite(entry.mean):
            std = float(np.std(values, ddof=1))
        tested: tuple[Any, ...] = ()
        if id(entry) in against:
            (estimate, p_holm), gap = against[id(entry)], entry.mean - base.mean
            tested = gap, _around(gap, estimate, -high, high), estimate.p, p_holm
        rows.append(Row(entry.system, entry.mean, std, interval, *tested))
    return Comparison(metric, split, examples, rows, base.system, len(tests))
