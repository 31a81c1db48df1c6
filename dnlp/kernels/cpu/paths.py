"""Walking single paths of one sentence, which is the same for chains and for segmentations.

A chain is a segmentation whose segments are all one token long, so here arrays are (T, K, C), by
first token, length - 1 and label. A path has the label of each segment at its first token, and
`INSIDE` at its others. `prefixes` scores all that comes up to the end of each segment; only
segments that end together are ever compared.

Among equal paths the one with the shortest last segment wins, then the one with its lowest label,
and so on from right to left.
"""

import heapq

import numpy as np

from dnlp.kernels.cpu import inline, kernel

INSIDE = -1


@inline
def as_segments(scores: np.ndarray) -> np.ndarray:
    """A chain's (T, C) as (T, 1, C)."""
    return scores.reshape(scores.shape[0], 1, scores.shape[1])


@kernel
def add_path(
    scores: np.ndarray,
    transitions: np.ndarray,
    path: np.ndarray,
    amount: float,
    by_scores: np.ndarray,
    by_transitions: np.ndarray,
) -> float:
    """Return a path's score, and add `amount` along it in the last two arrays, unless empty."""
    length, longest, boundary = scores.shape
    score, following, last = 0.0, boundary, length - 1
    for first in range(length - 1, -2, -1):
        label = boundary
        if first >= 0:
            label = path[first]
            if label < 0 < first:
                continue
            if not 0 <= label < boundary:
                raise ValueError("a real token's tag is not between 0 and the number of tags - 1")
            if last - first >= longest:
                return -np.inf
            score += scores[first, last - first, label]
            if len(by_scores):
                by_scores[first, last - first, label] += amount
        score += transitions[label, following]
        if len(by_transitions):
            by_transitions[label, following] += amount
        following, last = label, first - 1
    return score


@kernel
def add_paths(
    scores: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    paths: np.ndarray,
    by_scores: np.ndarray,
    by_transitions: np.ndarray,
) -> float:
    """`add_path` with an amount of 1, for each of a corpus's sentences."""
    total = 0.0
    for b in range(len(starts)):
        rows = slice(starts[b], starts[b] + lengths[b])
        total += add_path(
            scores[rows], transitions, paths[rows], 1.0, by_scores[rows], by_transitions
        )
    return total


@inline
def path_loss(log_z: float, score: float) -> float:
    loss = np.inf if score == -np.inf else log_z - score
    return 0.0 if loss < 0 else loss  # Rounding must not make it negative.


@kernel
def backtrace(prefixes: np.ndarray, transitions: np.ndarray, path: np.ndarray) -> None:
    """Fill in the best path, or -1 throughout if none is legal.

    Only one back-pointer a segment is ever followed, so it is found now instead of being stored.
    """
    length, longest, size = prefixes.shape
    path[:] = INSIDE
    last, following = length - 1, size
    while last >= 0:
        first, label, winner = -1, -1, -np.inf
        for k in range(min(longest, last + 1)):
            for c in range(size):
                score = prefixes[last - k, k, c] + transitions[c, following]
                if score > winner:
                    first, label, winner = last - k, c, score
        if first < 0:
            return
        path[first] = label
        last, following = first - 1, label


@kernel
def n_best(prefixes: np.ndarray, transitions: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The best paths, (n or fewer, T), and how far each scores below the first.

    An A* search from right to left, which never takes a wrong turn because Viterbi's `prefixes`
    know the best completion of every suffix (Soong and Huang, 1991).
    """
    length, longest, size = prefixes.shape
    suffixes = [(length, size, -1)]  # First token, label, and the suffix that follows.
    queue = [(0.0, 0)]  # Regret and -suffix, so that ties go to the newest.
    ends, regrets = [0] * 0, [0.0] * 0
    while queue and len(ends) < n:
        regret, newest = heapq.heappop(queue)
        stop, following, _ = suffixes[-newest]
        if stop == 0:
            ends.append(-newest)
            regrets.append(regret)
            continue
        options = np.empty(min(longest, stop) * size, prefixes.dtype)
        for i in range(len(options)):
            k, c = divmod(i, size)
            options[i] = prefixes[stop - 1 - k, k, c] + transitions[c, following]
        order = np.argsort(-options, kind="mergesort")
        for i in order[: n - len(ends)][::-1]:
            if options[i] > -np.inf:
                heapq.heappush(queue, (regret + (options[order[0]] - options[i]), -len(suffixes)))
                suffixes.append((stop - 1 - i // size, i % size, -newest))

    paths = np.full((len(ends), length), INSIDE)
    for rank, suffix in enumerate(ends):
        while suffix:
            first, label, suffix = suffixes[suffix]
            paths[rank, first] = label
    return paths, np.array(regrets)
