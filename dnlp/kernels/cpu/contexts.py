"""From running text to the steps of `word2vec.descend`.

Tokens are words by rank, with `BREAK` after each line. Rows of different lengths are returned as
their values and offsets.
"""

import numpy as np

from dnlp.kernels.cpu import inline, kernel

BREAK = -1
NO_DOCUMENTS = -1
_STRETCH = 32  # Steps.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)

Rows = tuple[np.ndarray, np.ndarray]
Decisions = tuple[np.ndarray, np.ndarray, np.ndarray]  # Nodes, their signs, and offsets.


@inline
def uniform(seed: int, i: int) -> float:
    """The i-th draw from [0, 1) of a seed's stream. No state, so threads share nothing."""
    bits = (np.uint64(seed) + np.uint64(i)) * _SCATTER
    bits = (bits ^ (bits >> _HALF)) * _SCATTER
    return np.int64(bits >> _HALF) / 2.0**32


@kernel
def windows(
    tokens: np.ndarray, rows: np.ndarray, keep: np.ndarray, window: int, document: int, seed: int
) -> tuple[Rows, np.ndarray]:
    """The context of each token that survives subsampling, and those tokens.

    A context reaches a random 1 to `window` survivors each way, within the line.

    Args:
        rows: what stands for each token in a context.
        keep: each word's chance to survive.
        document: the row of the first line, which then joins its tokens' contexts; the next line
            has the next row. Or `NO_DOCUMENTS`.
    """
    kept, count = np.empty(len(tokens) + 1, np.int32), 0
    for t, word in enumerate(tokens):
        kept[count] = t
        count += (word == BREAK) | (uniform(seed, 2 * t) < keep[max(word, 0)])

    sources = np.empty(count * (2 * window + 1), np.int32)
    targets, offsets = np.empty(count, np.int32), np.zeros(count + 1, np.int64)
    first = steps = at = 0
    while first < count:
        stop = first
        while stop < count and tokens[kept[stop]] != BREAK:
            stop += 1
        for i in range(first, stop):
            reach = min(window, 1 + int(uniform(seed, 2 * i + 1) * window))
            low, high = max(first, i - reach), min(stop, i + reach + 1)
            for j in range(low, high - 1):
                sources[np.uint64(at + j - low)] = rows[np.uint32(kept[np.uint64(j + (j >= i))])]
            at += high - low - 1
            sources[at] = document
            at += document != NO_DOCUMENTS
            targets[steps], offsets[steps + 1] = tokens[kept[i]], at
            steps += at > offsets[steps]
        first, document = stop + 1, document + (document != NO_DOCUMENTS)
    return (sources[:at], offsets[: steps + 1]), targets[:steps]


@kernel
def against_noise(
    targets: np.ndarray, noise: np.ndarray, negatives: int, uses: int, seed: int
) -> Decisions:
    """Yes to each target, and no to the next `negatives` words of `noise`, from a random place.

    Each stretch of noise is read `uses` times, while its rows are in this core's cache. The uses
    are far enough apart to meet other contexts.
    """
    nodes = np.empty(len(targets) * (negatives + 1), np.int32)
    signs, offsets = np.full(len(nodes), -1, np.float32), np.zeros(len(targets) + 1, np.int64)
    at = 0
    start = place = int(uniform(seed, -1) * len(noise))
    for step, target in enumerate(targets):
        if step % _STRETCH == 0:
            start = place = start if step // _STRETCH % uses else place
        nodes[at], signs[at] = target, 1
        at += 1
        for _ in range(negatives):
            place = place + 1 if place + 1 < len(noise) else 0
            nodes[at] = noise[place]
            at += noise[place] != target
        offsets[step + 1] = at
    return nodes[:at], signs[:at], offsets


@kernel
def huffman(counts: np.ndarray) -> np.ndarray:
    """A binary tree over words in falling order of count, in which common words have short paths.

    Nodes are the V words and then V - 1 forks, the root last. For each but the root, the result
    holds twice its parent's number among the forks, plus 1 for a second child.
    """
    size = len(counts)
    weights, links = np.zeros(size - 1, np.int64), np.empty(2 * size - 2, np.int32)
    word, fork = size - 1, 0  # The lightest of each that has no parent yet.
    for child in range(2 * size - 2):
        parent = child // 2
        if word >= 0 and (fork == parent or counts[word] <= weights[fork]):
            links[word] = child
            weights[parent] += counts[word]
            word -= 1
        else:
            links[size + fork] = child
            weights[parent] += weights[fork]
            fork += 1
    return links


@kernel
def along_paths(targets: np.ndarray, links: np.ndarray) -> Decisions:
    """Left or right at each fork above each target."""
    size, offsets = len(links) // 2 + 1, np.zeros(len(targets) + 1, np.int64)
    for step, node in enumerate(targets):
        offsets[step + 1] = offsets[step]
        while node < len(links):
            offsets[step + 1] += 1
            node = size + links[node] // 2
    nodes, signs = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    for step, node in enumerate(targets):
        for at in range(offsets[step], offsets[step + 1]):
            nodes[at], signs[at] = links[node] // 2, 1 - 2 * (links[node] % 2)
            node = size + nodes[at]
    return nodes, signs, offsets
