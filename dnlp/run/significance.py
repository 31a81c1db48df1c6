"""Whether a difference between two systems would hold with other seeds and other examples.

A metric is a function of summed statistics. Its slope there turns each example's statistics into
one number, whose mean over the examples is the metric (the delta method). A system's runs then
make an (S seeds, N examples) table, which is analysed with both factors random.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from dnlp.data.arrays import Column
from dnlp.tasks.base import Statistics, summed

_STEP = 1e-6  # Of a total.

Totals = dict[str, Any]  # For each statistic a number, or one for each of its outcomes.
Metric = Callable[[Totals], float]


def _slopes(metric: Metric, totals: Totals) -> Totals:
    value = metric(totals)

    def slope(name: str, total: float, moved: Callable[[float], Any] = float) -> float:
        if not math.isfinite(total):  # This metric does without it.
            return 0.0
        step = _STEP * (abs(total) or 1)
        return (metric(totals | {name: moved(total + step)}) - value) / step

    def of_outcome(name: str, outcome: Any) -> float:
        counts = totals[name]
        return counts[outcome] and slope(name, counts[outcome], lambda n: counts | {outcome: n})

    return {
        name: {y: of_outcome(name, y) for y in x} if isinstance(x, dict) else slope(name, x)
        for name, x in totals.items()
    }


def _along(slopes: Totals, statistics: Statistics) -> np.ndarray:
    """(N,) values whose mean moves as the metric does, near where the slopes were taken."""
    pulls = [
        np.array([slopes[name][y] for y in x.types])[x.ids]
        if isinstance(x, Column)
        else slopes[name] * np.where(np.isfinite(x), x, 0)
        for name, x in statistics.items()
    ]
    return len(pulls[0]) * np.sum(pulls, axis=0)


def by_example(metric: Metric, statistics: Statistics) -> np.ndarray:
    """(N,) values that vary as the examples make the metric vary, and have it as their mean."""
    totals = summed(statistics)
    values = _along(_slopes(metric, totals), statistics)
    return metric(totals) + values - values.mean()


def _mean(runs: Sequence[Totals]) -> Totals:
    """A name or an outcome that a run lacks counts as 0 there."""
    return {
        name: _mean([run.get(name, {}) for run in runs])
        if isinstance(example, dict)
        else sum(run.get(name, 0) for run in runs) / len(runs)
        for name, example in {name: x for run in runs for name, x in run.items()}.items()
    }


@dataclass(frozen=True)
class Estimate:
    """With the variances, and their degrees of freedom, that its own variance is the sum of."""

    value: float
    parts: Sequence[tuple[float, int]]

    def margin(self, level: float = 0.95) -> float:
        """Half the width of the confidence interval (Banerjee, 1961)."""
        quantiles = (special.stdtrit(df, (1 - level) / 2) ** 2 * x for x, df in self.parts if x > 0)
        return math.sqrt(sum(quantiles))

    @property
    def p(self) -> float:
        """Two-sided, against a true value of 0: the level at which the interval just touches it."""
        from scipy.optimize import brentq

        def gap(log_p: float) -> float:
            return self.margin(1 - math.exp(log_p)) - abs(self.value)

        if gap(least := math.log(1e-15)) < 0:
            return math.exp(least)
        return math.exp(brentq(gap, least, 0)) if self.value else 1.0


def estimate(*tables: np.ndarray) -> Estimate:
    """The sum of the means of some (S, N) tables, which share examples but not seeds."""
    means = sum(table.mean(0) for table in tables)
    size = tables[0].shape[1]
    parts = [(float(np.var(means, ddof=1)) / size, size - 1)]
    for table in (x for x in tables if len(x) > 1):
        seeds = len(table)
        residuals = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
        noise = np.square(residuals).sum() / ((seeds - 1) * (size - 1)) / table.size
        # Noise that is peculiar to one seed on one example is in both variances; count it once.
        # Two seeds lie close so often that taking it off would hide a real spread.
        spread = table.mean(1).var(ddof=1) / seeds - noise * (seeds > 2)
        parts.append((max(0.0, spread), seeds - 1))
    return Estimate(float(np.mean(means)), parts)


def difference(one: Mapping[int, np.ndarray], other: Mapping[int, np.ndarray]) -> Estimate:
    """From `by_example` of each seed. If the two have the same seeds, those are paired too."""
    if one.keys() == other.keys():
        return estimate(np.array([one[seed] - other[seed] for seed in one]))
    return estimate(np.array([*one.values()]), -np.array([*other.values()]))


def pooled_difference(
    metric: Metric, one: Mapping[int, Statistics], other: Mapping[int, Statistics]
) -> Estimate:
    """With one slope for both, taken between them, where they would be if they were equal.

    At a run's own totals, a rare class that is all right or all wrong seems not to vary at all.
    """
    slopes = _slopes(metric, _mean([summed(x) for x in (*one.values(), *other.values())]))
    return difference(*({seed: _along(slopes, x[seed]) for seed in x} for x in (one, other)))


def cautious(*estimates: Estimate) -> Estimate:
    return max(estimates, key=lambda estimate: estimate.p)


def holm(p: Sequence[float]) -> list[float]:
    """Adjusted, so that the chance of any false finding stays under the level (Holm, 1979)."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted[np.argsort(order)].tolist()
