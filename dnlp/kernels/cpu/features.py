"""Numbering tuples of integers, which is what features are, with a hash table.

`keys` (capacity, width) holds the first `size[0]` tuples in order of their numbers. `slots`, whose
length is a power of two, holds those numbers by hash, with linear probing and -1 for empty. The
caller leaves room in both.
"""

import numpy as np

from dnlp.kernels.cpu import inline, kernel

ABSENT, START, END = -1, 0, 1  # The values of no atom, and of atoms beyond a sentence's edges.
FIRST, LAST, WHOLE, UNUSED = range(4)  # Where a term is read.
TOKEN_ROWS = 3  # Features of a token as any token of a span, as its first, and as its last.


@inline
def _number(
    keys: np.ndarray, slots: np.ndarray, size: np.ndarray, key: np.ndarray, add: bool
) -> int:
    code = np.uint64(0)
    for part in key:
        code = (code + np.uint64(part)) * np.uint64(0x9E3779B97F4A7C15)  # 2^64 / the golden ratio.
        code ^= code >> np.uint64(32)
    slot = np.int64(code >> np.uint64(1)) & (len(slots) - 1)
    while slots[slot] >= 0:
        difference = 0
        for j in range(len(key)):
            difference |= keys[slots[slot], j] ^ key[j]
        if difference == 0:
            return slots[slot]
        slot = (slot + 1) & (len(slots) - 1)
    if not add:
        return ABSENT
    for j in range(len(key)):
        keys[size[0], j] = key[j]
    slots[slot] = size[0]
    size[0] += 1
    return size[0] - 1


@kernel
def number_rows(
    keys: np.ndarray, slots: np.ndarray, size: np.ndarray, rows: np.ndarray, add: bool
) -> np.ndarray:
    """The number of each row. A new row gets the next one if `add`, and is otherwise `ABSENT`."""
    numbers = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        numbers[i] = _number(keys, slots, size, rows[i], add)
    return numbers


@kernel
def find_features(
    keys: np.ndarray,
    slots: np.ndarray,
    size: np.ndarray,
    add: bool,
    terms: np.ndarray,
    groups: np.ndarray,
    sentences: np.ndarray,
    values: np.ndarray,
    span_values: np.ndarray,
    wanted: np.ndarray,
    found: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Number the features that fire, each the tuple of a conjunction and its terms' values.

    A tagger has one row of features for each token. A span model has `TOKEN_ROWS`, and then one
    for each of the K spans that start there.

    Args:
        terms: (F, width - 1, 4) for each term of each conjunction: where it is read, its atom, its
            offset, and whether it fires beyond the sentence.
        groups: the first conjunction of each kind of row, and F.
        sentences: the first token of each sentence, and N.
        values, span_values: (N, atoms) and (N, K, span atoms).
        wanted: (N, K) the spans whose features are to be found.
        found, ends: receive the numbers, and (N, rows) how many there are up to each row's end.
    """
    key, count = np.zeros(keys.shape[1], np.int32), 0
    for b in range(len(sentences) - 1):
        start, stop = sentences[b], sentences[b + 1]
        for first in range(start, stop):
            for row in range(ends.shape[1]):
                group = min(row, TOKEN_ROWS)
                k = row - group
                skip = group == TOKEN_ROWS and not (first + k < stop and wanted[first, k])
                for f in range(groups[group], groups[group + (not skip)]):
                    key[0], lowest = f, 0
                    for j in range(terms.shape[1]):
                        place, atom, value = terms[f, j, 0], terms[f, j, 1], 0
                        if place == WHOLE:
                            value = span_values[first, k, atom]
                        elif place != UNUSED:
                            t = first + place * k + terms[f, j, 2]
                            if start <= t < stop:
                                value = values[t, atom]
                            else:
                                value = (START if t < start else END) if terms[f, j, 3] else ABSENT
                        key[j + 1], lowest = value, min(lowest, value)
                    number = _number(keys, slots, size, key, add) if lowest >= 0 else ABSENT
                    if number >= 0:
                        found[count] = number
                        count += 1
                ends[first, row] = count
