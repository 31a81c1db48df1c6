"""Drawing text from a language model."""

import logging

import numpy as np

from dnlp.errors import UserError, require_positive
from dnlp.features.text import END, Text
from dnlp.features.units import UNKNOWN, Units
from dnlp.tasks.predictor import Predictor

log = logging.getLogger(__name__)

_LINES_AT_ONCE = 256


def draw(
    log_probs: np.ndarray, temperature: float, top_k: int | None, rng: np.random.Generator
) -> np.ndarray:
    """A unit from each row."""
    if temperature == 0 or top_k == 1:
        return log_probs.argmax(1)
    if top_k and top_k < log_probs.shape[1]:
        best = np.argpartition(-log_probs, top_k - 1)[:, :top_k]
        chosen = draw(np.take_along_axis(log_probs, best, 1), temperature, None, rng)
        return best[np.arange(len(best)), chosen]
    sums = np.exp((log_probs - log_probs.max(1, keepdims=True)) / temperature).cumsum(1, float)
    return (sums <= rng.random((len(sums), 1)) * sums[:, -1:]).sum(1)


def _spell_prompt(units: Units, prompt: str) -> list[int]:
    text, _, spellings, tokens = units.spell_text(Text.of([[prompt]], "the prompt"))
    for word in np.flatnonzero(spellings.sums(spellings.values == UNKNOWN, np.int64)):
        if text.types[word] != units.names[UNKNOWN]:
            log.warning(f"The model does not know '{text.types[word]}', and reads <unk> there.")
    return tokens[:-1].tolist()


def generate(
    model: Predictor,
    prompt: str = "",
    count: int = 1,
    max_tokens: int = 200,
    temperature: float = 1.0,
    top_k: int | None = None,
    seed: int | None = None,
) -> list[str]:
    """`count` lines that start with `prompt`, each until its end or for `max_tokens` more units."""
    require_positive(count=count, max_tokens=max_tokens, top_k=top_k)
    if not 0 <= temperature < np.inf or (seed or 0) < 0:
        raise UserError("The temperature and the seed must be numbers from 0 up.")
    units, rng = model.task.units, np.random.default_rng(seed)
    given = _spell_prompt(units, prompt)
    start = model.advance(model.blank(1), np.array([[END, *given]]))
    lines: list[list[int]] = [[] for _ in range(count)]
    for first in range(0, count, _LINES_AT_ONCE):
        going = np.arange(first, min(first + _LINES_AT_ONCE, count))
        states = start.repeat(len(going), 0)
        for step in range(max_tokens):
            log_probs = model.distribution(states)
            if not units.counts[UNKNOWN]:  # It stands for words that the model cannot name.
                log_probs[:, UNKNOWN] = -np.inf
            if step == 0 and given and prompt[-1].isspace():
                log_probs[:, units.go_on_with_a_word()] = -np.inf
            drawn = draw(log_probs, temperature, top_k, rng)
            going, states, drawn = (x[drawn != END] for x in (going, states, drawn))
            if not len(going):
                break
            for line, unit in zip(going.tolist(), drawn.tolist(), strict=True):
                lines[line].append(unit)
            states = model.advance(states, drawn[:, None])
    # The prompt stays as it was typed, with its unknown words.
    read = len(units.join(given).rstrip())
    return [" ".join((prompt.rstrip() + units.join(given + x)[read:]).split()) for x in lines]
