"""Counting, smoothing and finding n-grams in sorted arrays.

The n-grams of one length are a level, sorted by their context, which is an n-gram of the level
before, and then by their last unit. Context i has the n-grams `children[i] : children[i + 1]`.
Unit 0 is the end of a line where it is predicted, and the start of one where it is a context.
"""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.simd import prefetch

END, ABSENT = 0, -1
_AHEAD = 16  # How early to ask for memory that is read out of order.
_SEARCHES = 256  # Taken through each stage together, so that their memory is fetched together.
_LOW, _SIZE, _UNIT = range(3)  # A search: the range that is left, and what is wanted in it.


@kernel
def places_by_unit(tokens: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`np.argsort(tokens)`, by counting."""
    ends, places = np.cumsum(counts), np.empty(len(tokens), np.int32)
    for t in range(len(tokens) - 1, -1, -1):
        unit = np.uint32(tokens[t])
        ends[unit] -= 1
        places[np.uint64(ends[unit])] = t
    return places


@kernel
def count_level(
    places: np.ndarray, counts: np.ndarray, shorter: np.ndarray, contexts: int
) -> tuple:
    """The next level. Tokens are dealt to their contexts in order of unit, which sorts them.

    Args:
        places, counts: the tokens in order of unit, and how many each unit has.
        shorter: the n-gram of the last level that ends at each token. Those that end a line, and so
            are no context, are marked as -2 - n. In the first level, they start the next line.

    Returns:
        `children` of the last level; each new n-gram's unit, count, and suffix (all but its first
        unit); and `shorter` for the next level.
    """
    size = len(shorter)
    ends = np.zeros(contexts + 2, np.int32)
    for t in range(size):
        ends[np.uint32(max(shorter[t], ABSENT) + 1)] += 1
    for i in range(1, contexts + 2):
        ends[i] += ends[i - 1]
    # Slots are filled backwards, so each end becomes a start. Those with no context come first.
    dealt, stop = np.empty((size, 3), np.int32), size
    for unit in range(len(counts) - 1, -1, -1):
        for i in range(stop - 1, stop - counts[unit] - 1, -1):
            prefetch(shorter, places[max(i - _AHEAD, 0)])
            t = places[i]
            context = np.uint32(max(shorter[t - 1], ABSENT) + 1)
            ends[context] -= 1
            slot, own = np.uint32(ends[context]), shorter[np.uint32(t)]
            dealt[slot, 0], dealt[slot, 1], dealt[slot, 2] = unit, t, max(own, -2 - own)
        stop -= counts[unit]

    is_first = np.zeros(size + 1, np.bool_)
    for i in range(1, contexts + 2):
        is_first[np.uint32(ends[i])] = True
    numbers, longer = np.empty(size + 1, np.int32), np.full(size, ABSENT, np.int32)
    units, suffixes = np.empty(size, np.int32), np.empty(size, np.int32)
    tallies, n, unit = np.zeros(size, np.int32), -1, ABSENT
    for i in range(ends[1], size):
        n += is_first[i] | (dealt[i, 0] != unit)
        unit, at = dealt[i, 0], np.uint32(n)
        units[at], suffixes[at], numbers[i] = unit, dealt[i, 2], n
        tallies[at] += 1
        longer[np.uint32(dealt[i, 1])] = -2 - n if unit == END else n
    numbers[size] = n = n + 1
    for i in range(1, contexts + 2):
        ends[i] = numbers[np.uint32(ends[i])]
    return ends[1:], units[:n], tallies[:n], suffixes[:n], longer


@kernel
def histogram(values: np.ndarray, size: int) -> np.ndarray:
    """`np.bincount` in 32 bits. The last bin also has all that are larger."""
    bins = np.zeros(size, np.int32)
    for value in values:
        bins[np.uint32(min(value, size - 1))] += 1
    return bins


@kernel
def interpolate(
    children: np.ndarray,
    counts: np.ndarray,
    lower: np.ndarray,
    discounts: np.ndarray,
    extra: float,
    extra_per_type: float,
) -> np.ndarray:
    """Turn `lower`, p(w | the shorter context), into p(w | h), and return each context's share.

        p(w | h) = (c(hw) - discount) / (c(h) + extra) + share(h) p(w | the shorter context)

    The share is all that the first term leaves. An unseen context leaves everything.
    """
    shares = np.ones(len(children) - 1, np.float32)
    for context in range(len(shares)):
        start, stop = np.uint32(children[context]), np.uint32(children[context + 1])
        total, taken, added = 0.0, 0.0, extra
        for i in range(start, stop):
            total += counts[i]
            taken += discounts[np.uint32(min(counts[i], 3))]
            added += extra_per_type * (counts[i] > 0)
        if total:
            scale = 1 / (total + added)
            shares[context] = share = (taken + added) * scale
            for i in range(start, stop):
                kept = counts[i] - discounts[np.uint32(min(counts[i], 3))]
                lower[i] = kept * scale + share * lower[i]
    return shares


@kernel
def lengthen(
    level: tuple, contexts: np.ndarray, wanted: np.ndarray, log_probs: np.ndarray
) -> np.ndarray:
    """Take each prediction one level up, and return its n-gram there as a context, or `ABSENT`.

    Args:
        level: `children` and `backoffs` of the contexts; `units` and `log_probs` of the n-grams.
        log_probs: of each `wanted` unit given the shorter context. They are updated.
    """
    children, backoffs, units, own_log_probs = level
    found, last = np.full(len(wanted), ABSENT, np.int32), max(0, len(units) - 1)
    asked, open_ones = np.empty(_SEARCHES + 1, np.uint64), np.empty(_SEARCHES + 1, np.uint64)
    searches = np.empty((_SEARCHES + 1, 4), np.int32)
    # Each stage asks for the memory that the next will read.
    for first in range(0, len(wanted), _SEARCHES):
        count = hits = 0
        for t in range(np.uint64(first), np.uint64(min(first + _SEARCHES, len(wanted)))):
            asked[np.uint64(count)] = t
            count += contexts[t] >= 0
            prefetch(children, max(contexts[t], 0))
            prefetch(backoffs, max(contexts[t], 0))
        for i in range(count):
            context = np.uint64(contexts[asked[i]])
            low, high = children[context], children[context + np.uint64(1)]
            searches[i, _LOW], searches[i, _SIZE] = min(low, last), high - low
            searches[i, _UNIT] = wanted[asked[i]]
            log_probs[asked[i]] += backoffs[context]
            prefetch(units, (np.int64(low) + high) >> 1)
        _bisect(units, searches, count, open_ones)
        for i in range(count if len(units) else 0):
            n = searches[i, _LOW]
            asked[np.uint64(hits)], open_ones[np.uint64(hits)] = asked[i], n
            is_hit = (searches[i, _SIZE] > 0) & (units[np.uint64(n)] == searches[i, _UNIT])
            hits += is_hit
            prefetch(own_log_probs, n * is_hit)
        for i in range(hits):
            log_probs[asked[i]] = own_log_probs[open_ones[i]]
            found[asked[i]] = np.int64(open_ones[i]) | -(wanted[asked[i]] == END)
    return found


@inline
def _bisect(units: np.ndarray, searches: np.ndarray, count: int, open_ones: np.ndarray) -> None:
    """Narrow each range to one n-gram. Searches take turns, so none waits for memory."""
    left = 0
    for i in range(count):
        open_ones[np.uint64(left)] = i
        left += searches[i, _SIZE] > 1
    while left:
        count, left = left, 0
        for j in range(count):
            i = open_ones[j]
            low, size = searches[i, _LOW], searches[i, _SIZE]
            half = size >> 1
            # A mask, since a branch would be guessed wrong half of the time.
            is_in_upper_half = (units[np.uint64(low + half)] - searches[i, _UNIT] - 1) >> 40
            low, size = low + (half & is_in_upper_half), size - half
            prefetch(units, low + (size >> 1))
            searches[i, _LOW], searches[i, _SIZE], open_ones[np.uint64(left)] = low, size, i
            left += size > 1
