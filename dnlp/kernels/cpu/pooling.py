"""Convolutions over words with a maximum over each text, in one pass.

words, offsets: text b has the rows `words[offsets[b] : offsets[b + 1]]` of the vectors.
Filters of width w centred on token t cover the tokens from `t - (w - 1) // 2`.
"""

import numpy as np

from dnlp.kernels.cpu import kernel
from dnlp.kernels.cpu.simd import WIDTH, load, splat, store


@kernel
def best_windows(
    taps: np.ndarray, words: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(B, F) each filter's highest score in each text, and the token that it was centred on.

    Args:
        taps: (U, w, F) what each word adds to each filter at each place in its window.
    """
    _, width, filters = taps.shape
    best = np.full((len(offsets) - 1, filters), -np.inf, np.float32)
    centres, scores = np.zeros(best.shape, np.int32), np.empty(filters, np.float32)
    for b in range(len(best)):
        for t in range(offsets[b], offsets[b + 1]):
            first = t - (width - 1) // 2
            for f in range(filters):
                scores[f] = 0
            for token in range(max(first, offsets[b]), min(first + width, offsets[b + 1])):
                word, place = np.uint64(words[token]), np.uint64(token - first)
                for f in range(filters):
                    scores[f] += taps[word, place, f]
            for f in range(filters):
                is_better = scores[f] > best[b, f]
                centres[b, f] = np.int32(t) if is_better else centres[b, f]
                best[b, f] = scores[f] if is_better else best[b, f]
    return best, centres


@kernel
def add_window_gradients(
    by_best: np.ndarray,
    centres: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
    by_vectors: np.ndarray,
    by_weights: np.ndarray,
) -> None:
    """Only the best window has a gradient, and none where ReLU or dropout stopped it.

    Args:
        vectors, weights: (U, D) and (w * F, D), with D a whole number of vectors.
    """
    filters = by_best.shape[1]
    width = len(weights) // filters
    for b in range(len(by_best)):
        for f in range(filters):
            factor, first = splat(by_best[b, f]), centres[b, f] - (width - 1) // 2
            if by_best[b, f] == 0:
                continue
            for token in range(max(first, offsets[b]), min(first + width, offsets[b + 1])):
                word, tap = words[token], (token - first) * filters + f
                for d in range(0, vectors.shape[1], WIDTH):
                    store(
                        by_weights,
                        tap,
                        d,
                        load(by_weights, tap, d) + factor * load(vectors, word, d),
                    )
                    store(
                        by_vectors,
                        word,
                        d,
                        load(by_vectors, word, d) + factor * load(weights, tap, d),
                    )
