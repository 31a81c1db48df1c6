"""The lines of an ARPA file, as bytes."""

import numpy as np

from dnlp.kernels.cpu import inline, kernel

_TAB, _SPACE, _NEWLINE, _MINUS, _POINT, _ZERO = b"\t \n-.0"
_DECIMALS = 7
_WIDEST_NUMBER = _DECIMALS + 6


@inline
def _write_number(out: np.ndarray, at: int, value: float) -> int:
    """For a value between -1,000 and 1,000."""
    digits = np.uint64(abs(value) * 10.0**_DECIMALS + 0.5)
    out[at] = _MINUS
    at += int(value < 0 and digits > 0)
    point = at + 1 + (digits >= 10 ** (_DECIMALS + 1)) + (digits >= 10 ** (_DECIMALS + 2))
    out[point] = _POINT
    for place in range(point + _DECIMALS, at - 1, -1):
        if place != point:
            out[np.uint64(place)] = _ZERO + digits % np.uint64(10)
            digits //= np.uint64(10)
    return point + _DECIMALS + 1


@kernel
def format_lines(
    log_probs: np.ndarray,
    ngrams: np.ndarray,
    backoffs: np.ndarray,
    spellings: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """A line for each column of `ngrams`, (n, N). `backoffs` is empty for the last level.

    Word w is `spellings[offsets[w] : offsets[w + 1]]`.
    """
    size = len(log_probs) * (2 * _WIDEST_NUMBER + len(ngrams))
    for word in ngrams.ravel():
        size += offsets[word + 1] - offsets[word]
    out, at = np.empty(size, np.uint8), 0
    for i in range(len(log_probs)):
        at = _write_number(out, at, log_probs[i])
        for j in range(len(ngrams)):
            out[at] = _SPACE if j else _TAB
            start, stop = offsets[ngrams[j, i]], offsets[ngrams[j, i] + 1]
            for k in range(stop - start):
                out[np.uint64(at + 1 + k)] = spellings[np.uint64(start + k)]
            at += 1 + stop - start
        if len(backoffs):
            out[at] = _TAB
            at = _write_number(out, at + 1, backoffs[i])
        out[at] = _NEWLINE
        at += 1
    return out[:at]
