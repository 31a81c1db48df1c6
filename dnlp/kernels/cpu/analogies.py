"""Many analogies at once, by the vector offset method (Mikolov et al., 2013)."""

import numpy as np

from dnlp.kernels.cpu import kernel
from dnlp.kernels.cpu.simd import WIDTH, largest, load, maximum, splat


@kernel
def improve_answers(
    cosines: np.ndarray,
    candidates: np.ndarray,
    questions: np.ndarray,
    asked: np.ndarray,
    best: np.ndarray,
    answers: np.ndarray,
) -> None:
    """For each a, b, c, look for a better candidate by cos(b) - cos(a) + cos(c).

    Questions share their words, so this costs two additions a candidate and not a dot product.

    Args:
        cosines: between the words `asked` and the `candidates`, in rows that fill whole vectors.
        questions: (Q, 3) rows of `cosines`. A question's own words are no answer to it.
        best, answers: (Q,) each question's best score and candidate so far.
    """
    for q in range(len(questions)):
        a, b, c = questions[q, 0], questions[q, 1], questions[q, 2]
        tops = splat(np.float32(-np.inf))
        for j in range(0, cosines.shape[1], WIDTH):
            tops = maximum(tops, load(cosines, b, j) - load(cosines, a, j) + load(cosines, c, j))
        for j in range(len(candidates) if largest(tops) > best[q] else 0):
            score = cosines[b, j] - cosines[a, j] + cosines[c, j]
            if score > best[q] and candidates[j] not in (asked[a], asked[b], asked[c]):
                best[q], answers[q] = score, candidates[j]
