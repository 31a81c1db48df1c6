"""Numbering tuples of integers, which is what features are, with a hash table.

A table is (keys, slots, size). `keys` (capacity, width) holds the first `size[0]` tuples in order
of their numbers. `slots`, whose length is a power of two, holds those numbers by hash, with linear
probing and -1 for empty. The caller leaves room in both.
"""

import numpy as np

from dnlp.kernels.cpu import inline, kernel

ABSENT, START, END = -1, 0, 1  # The values of no atom, and of atoms beyond a sentence's edges.
FIRST, LAST, WHOLE, UNUSED = range(4)  # Where a term is read.
TOKEN_ROWS = 3  # Features of a token as any token of a span, as its first, and as its last.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio.

Table = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def number_tuples(table: Table, tuples: np.ndarray, add: bool) -> np.ndarray:
    """The number of each column of `tuples`. A new one gets the next if `add`, or else `ABSENT`.

    One that holds `ABSENT` is never numbered. The first loops have no branches, so the processor
    fetches memory for many tuples at once. Only collisions and new tuples are left to the last.
    """
    keys, slots, _ = table
    width, count = tuples.shape
    codes, lowest = np.zeros(count, np.uint64), np.zeros(count, np.int32)
    for j in range(width):
        for i in range(count):
            code = (codes[i] + np.uint64(tuples[j, i])) * _SCATTER
            codes[i], lowest[i] = code ^ (code >> np.uint64(32)), min(lowest[i], tuples[j, i])
    numbers, differences = np.empty(count, np.int32), np.zeros(count, np.int32)
    for i in range(count):
        codes[i] &= np.uint64(len(slots) - 1)
        numbers[i] = slots[codes[i]]
    for j in range(width):
        for i in range(count):
            differences[i] |= keys[np.uint32(max(numbers[i], 0)), j] ^ tuples[j, i]
    for i in range(count):
        if lowest[i] < 0:
            numbers[i] = ABSENT
        elif differences[i] if numbers[i] >= 0 else add:
            numbers[i] = _probe(table, tuples, i, np.int64(codes[i]), add)
    return numbers


@inline
def _probe(table: Table, tuples: np.ndarray, i: int, slot: np.int64, add: bool) -> int:
    keys, slots, size = table
    while slots[slot] >= 0:
        difference = 0
        for j in range(len(tuples)):
            difference |= keys[slots[slot], j] ^ tuples[j, i]
        if difference == 0:
            return slots[slot]
        slot = (slot + 1) & (len(slots) - 1)
    if not add:
        return ABSENT
    for j in range(len(tuples)):
        keys[size[0], j] = tuples[j, i]
    slots[slot] = size[0]
    size[0] += 1
    return slots[slot]


@kernel
def find_features(
    table: Table,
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
    tokens, spans = _items(sentences, wanted)
    numbers = np.empty((groups[-2], len(values)), np.int32)
    span_numbers = np.empty((groups[-1] - groups[-2], spans.shape[1]), np.int32)
    for f in range(groups[-1]):
        items, out = (
            (tokens, numbers[f]) if f < groups[-2] else (spans, span_numbers[f - groups[-2]])
        )
        each = number_tuples(table, _tuples(f, terms[f], items, values, span_values), add)
        for i in range(len(each)):
            out[i] = each[i]

    count = span = 0
    for t in range(len(values)):
        for row in range(ends.shape[1]):
            if row < TOKEN_ROWS:
                for f in range(groups[row], groups[row + 1]):
                    found[count] = numbers[f, t]
                    count += numbers[f, t] >= 0
            elif (
                span < spans.shape[1] and spans[0, span] == t and spans[1, span] == row - TOKEN_ROWS
            ):
                for f in range(len(span_numbers)):
                    found[count] = span_numbers[f, span]
                    count += span_numbers[f, span] >= 0
                span += 1
            ends[t, row] = count


@inline
def _items(sentences: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens and the wanted spans, as columns of: first token, length - 1, sentence bounds."""
    tokens, spans = np.empty((4, len(wanted)), np.int32), np.empty((4, wanted.size), np.int32)
    count = 0
    for b in range(len(sentences) - 1):
        start, stop = sentences[b], sentences[b + 1]
        for t in range(start, stop):
            tokens[0, t], tokens[1, t], tokens[2, t], tokens[3, t] = t, 0, start, stop
            for k in range(min(wanted.shape[1], stop - t)):
                spans[0, count], spans[1, count], spans[2, count], spans[3, count] = (
                    t,
                    k,
                    start,
                    stop,
                )
                count += wanted[t, k]
    return tokens, spans[:, :count].copy()


@inline
def _tuples(
    conjunction: int,
    terms: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    span_values: np.ndarray,
) -> np.ndarray:
    tuples = np.zeros((len(terms) + 1, items.shape[1]), np.int32)
    for i in range(items.shape[1]):
        tuples[0, i] = conjunction
    for j in range(len(terms)):
        place, atom, offset, at_edges = terms[j, 0], terms[j, 1], terms[j, 2], terms[j, 3]
        before, after = (START, END) if at_edges else (ABSENT, ABSENT)
        for i in range(items.shape[1] if place == WHOLE else 0):
            tuples[j + 1, i] = span_values[items[0, i], items[1, i], atom]
        for i in range(items.shape[1] if place in (FIRST, LAST) else 0):
            t = items[0, i] + place * items[1, i] + offset
            value = values[np.uint32(min(max(t, 0), len(values) - 1)), np.uint32(atom)]
            tuples[j + 1, i] = before if t < items[2, i] else after if t >= items[3, i] else value
    return tuples
