"""Where a language model of characters would put the spaces.

Each function takes lines of units that have no spaces and end with `END`, and returns, for each
unit, whether a space comes before it. Lines advance in step, so that a model sees batches.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from dnlp.data import batching
from dnlp.data.arrays import Ragged
from dnlp.tasks.predictor import Predictor

_STATES_AT_ONCE = 2048
_UNSEEN = -100.0  # In place of log 0, so that a model without smoothing still has a best path.


def _batches(lines: Ragged, states_each: int) -> Iterator[list[np.ndarray]]:
    """For each batch, the places of its units at each step. The longest lines come first."""
    most = max(1, _STATES_AT_ONCE // states_each)
    for rows in batching.by_length(np.arange(len(lines)), lines.lengths, most, 2**22):
        starts, lengths = lines.offsets[rows], lines.lengths[rows]
        yield [starts[lengths > t] + t for t in range(lengths[0])]


def greedy(
    model: Predictor, lines: Ragged, space: int, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add a space where its probability is over the threshold, and read on from that.

    Also returns those probabilities.
    """
    chances = np.empty(len(lines.values))
    for steps in _batches(lines, 1):
        states = model.start(len(steps[0]))
        for places in steps:
            states, spaces = states[: len(places)], np.full((len(places), 1), space)
            chances[places] = np.exp(model.choices(states, spaces)[:, 0].astype(float)).clip(max=1)
            if (spaced := chances[places] > thresholds[places]).any():
                states[spaced] = model.advance(states[spaced], spaces[spaced])
            states = model.advance(states, lines.values[places, None])
    return chances > thresholds, chances


@cache
def _trellis(history: int) -> np.ndarray:
    """(S, K) the moves that lead to each state, the last repeated to fill its row.

    A state is the pattern of spaces in the last `history` symbols, as bits; the first has none.
    Move s adds a character in state s, and move S + s adds a space and a character.
    """
    patterns = [p for p in range(0, 1 << history, 2) if not p & (p >> 1)]
    after = [p << 1 for p in patterns] + [p << 2 | 2 for p in patterns]
    moves = [[i for i, q in enumerate(after) if q % (1 << history) == p] for p in patterns]
    return np.array([row + row[-1:] * (max(map(len, moves)) - len(row)) for row in moves])


def viterbi(
    model: Predictor, lines: Ragged, space: int, allowed: np.ndarray, history: int
) -> np.ndarray:
    """The likeliest text. Paths that agree on `history` symbols merge, which loses nothing if the
    model looks no further back.

    Args:
        allowed: (2, N) whether each unit may come without a space before it, and with one.
    """
    moves_to, spaced = _trellis(history), np.zeros(len(lines.values), bool)
    size = len(moves_to)
    for steps in _batches(lines, size):
        states = model.start(len(steps[0]) * size)
        scores, taken = np.full((len(steps[0]), size), -np.inf), []
        scores[:, 0] = 0
        for places in steps:
            count, rows = len(places), np.arange(len(places))[:, None]
            states, units = states[: count * size], lines.values[places].repeat(size)[:, None]
            spaces = np.full_like(units, space)
            plain, gap = model.choices(states, np.hstack([units, spaces])).clip(_UNSEEN).T
            after_gap = model.advance(states, spaces)
            gap = gap + model.choices(after_gap, units)[:, 0].clip(_UNSEEN)
            gains = np.array([plain, gap]).reshape(2, count, size)
            moves = np.hstack(
                [*np.where(allowed[:, places, None], scores[:count] + gains, -np.inf)]
            )
            best = moves_to[np.arange(size), moves[:, moves_to].argmax(2)]
            scores[:count] = moves[rows, best]
            taken.append(best.astype(np.int16))
            source, has_gap = (rows * size + best % size).ravel(), (best >= size).reshape(-1, 1)
            states = model.advance(np.where(has_gap, after_gap[source], states[source]), units)

        state = scores.argmax(1)
        for places, best in zip(reversed(steps), reversed(taken), strict=True):
            move = best[np.arange(len(places)), state[: len(places)]]
            spaced[places], state[: len(places)] = move >= size, move % size
    return spaced
