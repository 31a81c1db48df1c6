"""Spans as the segments of a semi-Markov model, to and from BIOES tags.

Tags are numbered O, and then B, I, E and S for each type. Segment labels are numbered O, and then
each type. A token outside spans is a segment of its own.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dnlp.errors import UserError


def segment_labels(tags: Sequence[str], scheme: str | None) -> list[str]:
    if scheme != "BIOES" or tags[0] != "O":
        raise UserError("a semi-CRF finds spans, so it needs a ner/ recipe")
    return ["O"] + [tag[2:] or "span" for tag in tags[1::4]]


def path_of_tag(labels: int) -> np.ndarray:
    """For each tag, the label of the segment that it starts, or -1."""
    return np.array([0] + [x for c in range(1, labels) for x in (c, -1, -1, c)])


def tags_of_path(path: np.ndarray) -> np.ndarray:
    starts = path >= 0
    labels = path[np.maximum.accumulate(np.where(starts, np.arange(len(path)), 0))]
    ends = np.append(starts[1:], True)[: len(path)]
    return np.where(labels > 0, 4 * labels - 3 + np.where(starts, 3 * ends, 1 + ends), 0)


def windows(length: int, longest: int) -> np.ndarray:
    """(T, K) the last token of each segment, but never beyond T - 1."""
    return np.minimum(np.arange(length)[:, None] + np.arange(longest), length - 1)


def sum_tags(ahead: Any, xp: Any = np) -> Any:
    """(..., T, K, labels) the sum of the scores of each segment's tags, in NumPy or torch (`xp`).

    `ahead` is (..., T, K, tags), the scores of tags taken at `windows`.
    """
    begin, inner, end, single = (ahead[..., i::4] for i in range(1, 5))
    opened = xp.concatenate([begin[..., :1, :], inner[..., 1:, :]], -2).cumsum(-2)
    spans = xp.concatenate([single[..., :1, :], opened[..., :-1, :] + end[..., 1:, :]], -2)
    outside = xp.concatenate([ahead[..., :1, :1], xp.full_like(ahead[..., 1:, :1], -np.inf)], -2)
    return xp.concatenate([outside, spans], -1)


def places(path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first token and the length - 1 of each of a path's segments."""
    first = np.flatnonzero(path >= 0)
    return first, np.diff(first, append=len(path)) - 1
