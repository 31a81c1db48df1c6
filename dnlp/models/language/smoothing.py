"""From counts to probabilities. Chen and Goodman (1998) compare these methods.

Each takes something from the counts of a context, or adds something to its total, and what is left
over is shared out as the next shorter context would. Below the unigrams, all units are alike.
"""

import logging
from typing import Literal, NamedTuple

import numpy as np

from dnlp.errors import UserError
from dnlp.kernels.cpu import ngrams as kernels
from dnlp.models.language.levels import Level

log = logging.getLogger(__name__)

Smoothing = Literal["kneser_ney", "witten_bell", "laplace", "none"]
_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


class Counts(NamedTuple):
    children: np.ndarray
    units: np.ndarray
    counts: np.ndarray
    suffixes: np.ndarray  # Each n-gram less its first unit, in the level before.


def count(tokens: np.ndarray, vocabulary: int, order: int) -> list[Counts]:
    if len(tokens) >= 2**31 - 2:
        raise UserError("A count model takes up to two billion tokens.")
    unigrams, everything = (
        kernels.histogram(tokens, vocabulary),
        np.array([0, vocabulary], np.int32),
    )
    units = np.arange(vocabulary, dtype=np.int32)
    levels = [Counts(everything, units, unigrams, np.zeros_like(units))]
    places, ending_here = kernels.places_by_unit(tokens, unigrams), tokens
    for _ in range(order - 1):
        *arrays, ending_here = kernels.count_level(
            places, unigrams, ending_here, len(levels[-1].units)
        )
        levels.append(Counts(*arrays))
    return levels


def kneser_ney_discounts(counts: np.ndarray) -> np.ndarray | None:
    """For counts of 0, 1, 2 and more, from how many n-grams have each count, if those allow."""
    n = kernels.histogram(counts, 6).astype(float)
    if not n[1:4].all():
        return None
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
    return np.append(0, discounts) if (discounts > 0).all() else None


def estimate(
    tokens: np.ndarray, vocabulary: int, order: int, smoothing: Smoothing, alpha: float
) -> list[Level]:
    waiting, levels, fell_back = count(tokens, vocabulary, order), list[Level](), []
    probs = np.full(1, 1 / vocabulary, np.float32)
    starting = 0  # The first n-grams of a level start a line, so they have all their context.
    while waiting:
        own = waiting.pop(0)  # And so its counts are freed as the levels grow.
        starting = own.children[1 if len(levels) == 1 else starting]
        if waiting and smoothing == "kneser_ney":
            # A shorter context matters only after a new one, so count what it has followed.
            own.counts[starting:] = kernels.histogram(waiting[0].suffixes, len(own.units))[
                starting:
            ]
        elif waiting and smoothing == "laplace":
            own.counts[starting:] = 0  # Which leaves all units alike.

        discounts = kneser_ney_discounts(own.counts) if smoothing == "kneser_ney" else np.zeros(4)
        if discounts is None:
            discounts = _FALLBACK_DISCOUNTS
            fell_back.append(str(len(levels) + 1))
        extra = float(alpha * vocabulary * (smoothing == "laplace"))
        probs = probs.take(own.suffixes)
        shares = kernels.interpolate(
            own.children, own.counts, probs, discounts, extra, float(smoothing == "witten_bell")
        )
        with np.errstate(divide="ignore"):
            levels.append(Level(own.children, np.log(shares, out=shares), own.units, np.log(probs)))
    if fell_back:
        log.info(
            f"The counts of order {', '.join(fell_back)} are too few or too unusual to give "
            "Kneser-Ney discounts, so those are 0.5, 1 and 1.5."
        )
    return levels
