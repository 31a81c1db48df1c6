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


def by_example(metric: Callable[[Mapping[str, Any]], float], statistics: Statistics) -> np.ndarray:
    """(N,) values that vary as the examples make the metric vary, and have it as their mean."""
    totals = summed(statistics)
    value = metric(totals)

    def slope(step: float, name: str, moved: Any) -> float:
        return (metric(totals | {name: moved}) - value) / step if step else 0.0

    pulls: Any = 0.0
    for name, x in statistics.items():
        total = totals[name]
        if isinstance(x, Column):
            slopes = [slope(_STEP * n, name, total | {y: n + _STEP * n}) for y, n in total.items()]
            pulls = pulls + np.array(slopes)[x.ids]
        elif math.isfinite(total):  # If not, this metric does without it.
            step = _STEP * float(np.abs(x).sum())
            pulls = pulls + slope(step, name, total + step) * x
    return value + len(pulls) * (pulls - pulls.mean())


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


def holm(p: Sequence[float]) -> list[float]:
    """Adjusted, so that the chance of any false finding stays under the level (Holm, 1979)."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted[np.argsort(order)].tolist()
