"""What the tags of a file say about spans when some of them are missing or ambiguous."""

from collections.abc import Callable, Iterator

import numpy as np

from dnlp.data import schemes
from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus
from dnlp.data.schemes import CLOSING, OPENING, Spans
from dnlp.errors import UserError
from dnlp.tasks.tagging import Targets

_BIOES = {(True, True): "S", (True, False): "B", (False, True): "E", (False, False): "I"}


def neighbours(corpus: Corpus, uncertain: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
    """Each pair of certain, adjacent tags, and the tokens at which it occurs. Edges count as O."""
    names, offsets = [*corpus.tags.types, "O"], corpus.sentences.offsets
    tags, edge = np.where(uncertain, -1, corpus.tags.ids), len(names) - 1
    before = np.roll(tags, 1)
    before[offsets[:-1]] = edge
    before = np.concatenate([before, tags[offsets[1:] - 1]])
    tags = np.concatenate([tags, np.full(len(offsets) - 1, edge)])
    certain = (before >= 0) & (tags >= 0)
    tokens = np.concatenate([np.arange(offsets[-1]), offsets[1:] - 1])[certain]
    codes = (before * len(names) + tags)[certain]
    order = np.argsort(codes)
    distinct, starts = np.unique(codes[order], return_index=True)
    pairs: dict[tuple[str, str], np.ndarray] = {}
    for code, found in zip(distinct, np.split(tokens[order], starts[1:]), strict=False):
        pair = names[code // len(names)], names[code % len(names)]
        pairs[pair] = np.concatenate([pairs.get(pair, found[:0]), found])
    return pairs


def open_choices(
    corpus: Corpus, uncertain: np.ndarray, alternatives: Callable[[str], list[str]], scheme: str
) -> Iterator[tuple[int, frozenset[str]]]:
    """The BIOES tags left open to each token that is uncertain or next to one. Empty means any."""
    edges = set(corpus.sentences.offsets.tolist())

    def choices(token: int) -> list[str]:
        return alternatives(corpus.tags.types[corpus.tags.ids[token]])

    doubtful = np.flatnonzero(uncertain)
    near = np.unique(np.concatenate([doubtful - 1, doubtful, doubtful + 1]))
    for token in near[(near >= 0) & (near < len(uncertain))].tolist():
        before = ["O"] if token in edges else choices(token - 1)
        after = ["O"] if token + 1 in edges else choices(token + 1)
        readings = (_readings(before, tag, after, scheme) for tag in choices(token))
        yield token, frozenset().union(*readings)


def _readings(before: list[str], tag: str, after: list[str], scheme: str) -> set[str]:
    """The BIOES tags that `tag` can stand for, between neighbours with these alternatives."""
    if tag == "O":
        return {"O"}
    prefix, kind = schemes.split_tag(tag)
    if prefix in OPENING:
        starts = {True}
    elif len(before) == 1:
        starts = {before[0][0] in "O" + CLOSING or before[0][2:] != kind}
    else:
        starts = {True, False} if scheme == "IOB1" else {False}
    if prefix in CLOSING:
        ends = {True}
    elif len(after) == 1:
        ends = {after[0][0] in "O" + OPENING or after[0][2:] != kind}
    else:
        ends = {True, False} if scheme in ("IOB1", "IOB2") else {False}
    return {schemes.join_tag(_BIOES[start, end], kind) for start in starts for end in ends}


def complete(corpus: Corpus, targets: Targets, labels: list[str]) -> Spans:
    """The spans of the labels, with any open tags filled in so that spans are short and few."""
    ids, offsets = targets.ids, corpus.sentences.offsets
    if ids.max() >= len(labels):
        from dnlp.structs.lattice import Lattice, barriers  # Numba is slow to import.

        allowed = schemes.allowed_transitions(labels, "BIOES")
        costs = np.array([{"O": 0, "S": 1}.get(label[0], 2) for label in labels], np.float32)
        scores = np.where(targets.sets, -costs, -np.inf)[ids]
        ids = Lattice.of(scores, barriers(allowed), offsets).argmax()
        if ids.min() < 0:
            token = _dead_end(int(ids.argmin()), offsets, targets, allowed)
            raise UserError(
                f"{corpus.where(token)}: no way of filling in the sentence's open tags makes "
                "this one legal. Mend it, or one before it."
            )
    return schemes.find_spans(Column(labels, ids), offsets)


def _dead_end(start: int, offsets: np.ndarray, targets: Targets, allowed: np.ndarray) -> int:
    """The first token that no legal path reaches, in a sentence that has none."""
    reachable = allowed[-1]
    for token in range(start, offsets[np.searchsorted(offsets, start) + 1]):
        reachable = allowed[:-1][reachable[:-1] & targets.sets[targets.ids[token]]].any(0)
        if not reachable.any():
            break
    return token
