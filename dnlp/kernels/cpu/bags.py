"""Text to words, words to bags of n-grams, and bags to scores.

bags: (features, values, offsets). Text i has the entries `offsets[i] : offsets[i + 1]`, the
    first of which is always feature 0, the bias.
"""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.features import ABSENT, Table, number_tuples
from dnlp.kernels.cpu.simd import WIDTH, Lanes, load, padded_zeros, splat, store

BagArrays = tuple[np.ndarray, np.ndarray, np.ndarray]
SPACE, LETTER, SIGN = range(3)  # The kinds of byte. Each sign is a word of its own.
EDGE = 2**31 - 1  # As a word, the start or the end of a text. It is no n-gram by itself.
_APOSTROPHE, _N, _T = b"'nt"
_CLITICS = tuple(int.from_bytes(ending) for ending in (b"s", b"m", b"d", b"re", b"ve", b"ll"))
_LOWER = 0x20  # The bit that makes an ASCII letter lower-case.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@inline
def _join_clitic(text: np.ndarray, kinds: np.ndarray, begins: np.ndarray, at: int) -> None:
    """Make `'s` or `n't` one word, if that is what the apostrophe `at` belongs to."""
    ending, stop = 0, at + 1
    while kinds[text[stop]] == LETTER and stop < at + 4:
        ending, stop = ending << 8 | text[stop] | _LOWER, stop + 1
    if ending == _T and text[at - 1] | _LOWER == _N:
        begins[at - 1], begins[at], begins[at + 1] = True, False, False
    elif ending in _CLITICS:
        begins[at + 1] = False


@kernel
def split_words(text: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each word of some bytes starts and stops, and two 31-bit hashes of it, each as (2, N).

    The bytes begin and end with a space. No loop branches at the end of a word, which is where the
    processor would guess wrong. Saved models hold these hashes, so they must never change.
    """
    kind = np.empty(len(text), np.uint8)
    for i in range(len(text)):
        kind[i] = kinds[text[i]]
    begins = np.zeros(len(text), np.bool_)
    before, after, begins_after = kind[:-1], kind[1:], begins[1:]
    for i in range(len(after)):
        begins_after[i] = (after[i] != SPACE) & ((after[i] & before[i]) != LETTER)
    if kinds[_APOSTROPHE] == SIGN:
        for i in range(len(text)):
            if text[i] == _APOSTROPHE:
                _join_clitic(text, kinds, begins, i)

    words = np.count_nonzero(begins)
    spans, codes = np.empty((2, words + 1), np.int64), np.empty(words + 1, np.uint64)
    word, code, stop = np.uint64(0), np.uint64(0), 0
    for i in range(len(text)):
        spans[0, word] = i  # The next word's start, until that is reached.
        word += np.uint64(begins[i])
        code &= np.uint64(begins[i]) - np.uint64(1)
        mixed = ((code << np.uint64(29) | code >> np.uint64(35)) ^ np.uint64(text[i])) * _SCATTER
        code, stop = (mixed, i + 1) if kind[i] != SPACE else (code, stop)
        codes[word], spans[1, word] = code, stop
    hashes = np.empty((2, words), np.int32)
    for i in range(words):
        spans[1, i] = spans[1, i + 1]
        hashes[0, i], hashes[1, i] = (
            codes[i + 1] >> np.uint64(33),
            codes[i + 1] & np.uint64(2**31 - 1),
        )
    return spans[:, :words], hashes


@kernel
def join_spans(text: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Those parts of the bytes, each with a space after it."""
    joined, at = np.full((stops - starts + 1).sum(), ord(" "), np.uint8), 0
    for i in range(len(starts)):
        for place in range(starts[i], stops[i]):
            joined[at], at = text[place], at + 1
        at += 1
    return joined


@kernel
def list_ngrams(
    table: Table,
    add: bool,
    unigrams: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    longest: int,
    edges: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Each text's known n-grams, with repeats, and their offsets.

    An n-gram's feature is 1 + the number of a pair: the feature of its start, and its last word.
    The empty n-gram is feature 0, and `EDGE` alone is feature 1.

    Args:
        unigrams: the feature of each word or -1, and last a -1 for the unknown word.
    """
    rows = len(offsets) - 1
    # Each text has an edge on both sides. A column is the n-grams that end there, by length.
    found = np.full((longest, len(words) + 2 * rows), ABSENT, np.int32)
    pairs = np.full((2, found.shape[1]), ABSENT, np.int32)
    for r in range(rows):
        shift = np.uint64(2 * r + 1)
        for i in range(np.uint64(offsets[r]), np.uint64(offsets[r + 1])):
            found[0, i + shift], pairs[1, i + shift] = unigrams[words[i]], words[i]
        if edges:
            found[0, offsets[r] + 2 * r], pairs[1, offsets[r + 1] + 2 * r + 1] = 1, EDGE
    for n in range(1, longest):
        starts = pairs[0, 1:]
        for i in range(len(starts)):
            starts[i] = found[n - 1, i]
        numbers = number_tuples(table, pairs, add)
        for i in range(len(numbers)):
            found[n, i] = numbers[i] + (numbers[i] >= 0)

    features = np.empty(found.size + 1, np.int32)
    ends, count = np.zeros(rows + 1, np.int64), np.uint64(0)
    for r in range(rows):
        features[count] = 0
        count += np.uint64(1)
        for n in range(longest):
            for feature in found[n, offsets[r] + 2 * r + 1 : offsets[r + 1] + 2 * r + 2]:
                features[count] = feature
                count += np.uint64(feature > 0)
        ends[r + 1] = count
    return features[:count], ends


@kernel
def merge_repeats(features: np.ndarray, offsets: np.ndarray) -> BagArrays:
    """Bags that hold each feature once, with its count."""
    most = 1
    for r in range(len(offsets) - 1):
        most = max(most, offsets[r + 1] - offsets[r])
    size = 4096
    while size < 4 * most:
        size *= 2
    slots = np.full(size, -1, np.int64)  # By hash, a place in `merged`. Earlier rows' are stale.
    merged, counts = np.empty_like(features), np.ones(len(features), np.float32)
    ends, count = np.zeros_like(offsets), 0
    for r in range(len(offsets) - 1):
        for feature in features[offsets[r] : offsets[r + 1]]:
            slot = (np.uint64(feature) * _SCATTER >> np.uint64(32)) & np.uint64(size - 1)
            while slots[slot] >= ends[r] and merged[slots[slot]] != feature:
                slot = (slot + np.uint64(1)) & np.uint64(size - 1)
            if slots[slot] >= ends[r]:
                counts[slots[slot]] += 1
            else:
                slots[slot], merged[count] = count, feature
                count += 1
        ends[r + 1] = count
    return merged[:count], counts[:count], ends


@kernel
def weigh_by_rarity(bags: BagArrays, rarity: np.ndarray) -> None:
    """Multiply the values by their features' `rarity`, and give each text's n-grams length 1."""
    features, values, offsets = bags
    for r in range(len(offsets) - 1):
        squares = 0.0
        for i in range(offsets[r] + 1, offsets[r + 1]):
            values[i] *= rarity[features[i]]
            squares += values[i] ** 2
        for i in range(offsets[r] + 1, offsets[r + 1]):
            values[i] /= np.sqrt(squares)


@inline
def weighted_sum(bags: BagArrays, r: int, table: np.ndarray, column: int) -> Lanes:
    """One vector of the sum of `table`'s rows for text `r`'s features."""
    features, values, offsets = bags
    total = splat(np.float32(0))
    for i in range(np.uint64(offsets[r]), np.uint64(offsets[r + 1])):
        total += splat(values[i]) * load(table, features[i], column)
    return total


@inline
def add_weighted(bags: BagArrays, r: int, table: np.ndarray, column: int, amounts: Lanes) -> None:
    """The transpose of `weighted_sum`."""
    features, values, offsets = bags
    for i in range(np.uint64(offsets[r]), np.uint64(offsets[r + 1])):
        added = load(table, features[i], column) + splat(values[i]) * amounts
        store(table, features[i], column, added)


@kernel
def score_bags(bags: BagArrays, table: np.ndarray) -> np.ndarray:
    """`bags @ table`, whose rows fill whole vectors."""
    scores = padded_zeros(len(bags[2]) - 1, table.shape[1], table)
    for r in range(len(scores)):
        for j in range(0, table.shape[1], WIDTH):
            store(scores, r, j, weighted_sum(bags, r, table, j))
    return scores


@kernel
def total_by_class(
    bags: BagArrays, gold: np.ndarray, costs: np.ndarray, totals: np.ndarray
) -> None:
    """Add each text's values, times its cost, to its class's column of `totals`."""
    features, values, offsets = bags
    for r in range(len(gold)):
        for i in range(offsets[r], offsets[r + 1]):
            totals[features[i], gold[r]] += costs[r] * values[i]


@kernel
def count_texts(
    features: np.ndarray, offsets: np.ndarray, gold: np.ndarray, size: int, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features in at least `fewest` texts, and how many texts of each class have each."""
    counts = np.zeros((size, gold.max() + 3), np.int32)  # Then the total, and the last text + 1.
    total, last = counts.shape[1] - 2, counts.shape[1] - 1
    for r in range(len(gold)):
        for i in range(np.uint64(offsets[r]), np.uint64(offsets[r + 1])):
            own = counts[np.uint32(features[i])]
            is_new = own[last] <= r
            own[gold[r]], own[total], own[last] = own[gold[r]] + is_new, own[total] + is_new, r + 1
    kept = np.flatnonzero(counts[:, total] >= fewest)
    return kept.astype(np.int32), counts[kept, :total]
