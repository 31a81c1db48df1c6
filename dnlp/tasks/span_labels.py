"""What the tags of a file say about spans when some of them are missing or ambiguous."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from dnlp.data import schemes
from dnlp.data.corpus import Corpus
from dnlp.data.schemes import CLOSING, OPENING
from dnlp.errors import UserError
from dnlp.tasks.tagging import Targets

_BIOES = {(True, True): "S", (True, False): "B", (False, True): "E", (False, False): "I"}


def neighbours(corpus: Corpus, uncertain: np.ndarray) -> dict[tuple[str, str], list[int]]:
    """Each pair of certain, adjacent tags, and the tokens at which it occurs. Edges count as O."""
    tags, doubtful = corpus.tags.strings(), uncertain.tolist()
    offsets = corpus.sentences.offsets.tolist()
    pairs = defaultdict(list)
    for start, stop in itertools.pairwise(offsets):
        previous: str | None = "O"
        for token in range(start, stop):
            tag = None if doubtful[token] else tags[token]
            if previous and tag:
                pairs[previous, tag].append(token)
            previous = tag
        if previous:
            pairs[previous, "O"].append(stop - 1)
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


def check_satisfiable(corpus: Corpus, targets: Targets, labels: list[str]) -> None:
    """Refuse partial labels that no legal path agrees with, since their loss is infinite."""
    allowed = schemes.allowed_transitions(labels, "BIOES")
    offsets = corpus.sentences.offsets.tolist()
    for start, stop in itertools.pairwise(offsets):
        reachable = allowed[-1]
        for token in range(start, stop):
            reachable = allowed[:-1][reachable[:-1] & targets.sets[targets.ids[token]]].any(0)
            if not (reachable[-1] if token == stop - 1 else reachable.any()):
                raise UserError(
                    f"{corpus.where(token)}: no way of filling in the sentence's open tags makes "
                    "this one legal. Mend it, or one before it."
                )
