"""Best paths through a linear chain. The arrays are those of `dnlp.kernels.cpu.chain`.

Among equal paths, the one with the lowest last tag wins, then the lowest tag before it, and so on.
"""

import numpy as np

from dnlp.kernels.cpu import kernel
from dnlp.kernels.cpu.simd import WIDTH, largest, load, maximum, padded_zeros, splat, store


@kernel
def viterbi(
    emissions: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    paths: np.ndarray,
    best: np.ndarray,
) -> None:
    """Find each sentence's best path.

    Args:
        paths: (N,) receives the tags, or -1 throughout a sentence that has no legal path.
        best: (N, C) receives the score of the best prefix that ends in each tag, less the row's
            maximum so that float32 stays precise in long sentences.
    """
    size = emissions.shape[1]
    never = splat(emissions.dtype.type(-np.inf))
    steps, row = padded_zeros(size + 1, size, emissions), padded_zeros(1, size, emissions)
    for i in range(size + 1):
        for j in range(steps.shape[1]):
            steps[i, j] = transitions[i, j] if j < size else -np.inf

    for b in range(len(starts)):
        first, stop = starts[b], starts[b] + lengths[b]
        for t in range(first, stop):
            for j in range(size):
                row[0, j] = emissions[t, j]
            tops = never
            for j in range(0, steps.shape[1], WIDTH):
                if t == first:
                    incoming = load(steps, size, j)
                else:
                    incoming = never
                    for i in range(size):
                        incoming = maximum(incoming, splat(best[t - 1, i]) + load(steps, i, j))
                scores = incoming + load(row, 0, j)
                store(row, 0, j, scores)
                tops = maximum(tops, scores)
            top = max(largest(tops), np.finfo(emissions.dtype).min)
            for j in range(size):
                best[t, j] = row[0, j] - top
            for j in range(size, steps.shape[1]):
                row[0, j] = 0

        # Only one back-pointer a token is ever followed, so find it now instead of storing C.
        tag = size
        for t in range(stop - 1, first - 1, -1):
            following, tag, winner = tag, -1, -np.inf
            for i in range(size if following >= 0 else 0):
                score = best[t, i] + transitions[i, following]
                if score > winner:
                    tag, winner = i, score
            paths[t] = tag


@kernel
def n_best(best: np.ndarray, transitions: np.ndarray, n: int) -> np.ndarray:
    """The best paths of one sentence, best first: (n or fewer, T).

    A beam search from right to left, which is exact because Viterbi's table `best` knows the best
    completion of every suffix (Soong and Huang, 1991).
    """
    length, size = best.shape
    tags = np.full((length + 1, n), size)
    parents = np.zeros((length, n), np.int64)
    regrets = np.zeros(1)  # How far each suffix's best completion falls short of the best path.
    for t in range(length - 1, -1, -1):
        candidates = np.empty((len(regrets), size))
        for k in range(len(regrets)):
            top = -np.inf
            for i in range(size):
                candidates[k, i] = best[t, i] + transitions[i, tags[t + 1, k]]
                top = max(top, candidates[k, i])
            for i in range(size):
                legal = candidates[k, i] > -np.inf
                candidates[k, i] = regrets[k] + (top - candidates[k, i]) if legal else np.inf
        flat = candidates.ravel()
        order = np.argsort(flat, kind="mergesort")[:n]
        order = order[flat[order] < np.inf]
        regrets = flat[order]
        for k, choice in enumerate(order):
            parents[t, k], tags[t, k] = divmod(choice, size)

    paths = np.empty((len(regrets), length), np.int64)
    for rank in range(len(paths)):
        k = rank
        for t in range(length):
            paths[rank, t], k = tags[t, k], parents[t, k]
    return paths
