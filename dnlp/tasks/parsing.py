"""Giving each sentence a tree of labelled phrases."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from dnlp.data.arrays import Column, numbered
from dnlp.data.constituents import Bracket, binarize, by_stretch, phrases_in
from dnlp.data.corpus import Corpus, Example
from dnlp.data.readers.trees import as_text, examples_of
from dnlp.errors import UserError, first_few, require_positive
from dnlp.tasks import evalb, output
from dnlp.tasks.base import Statistics
from dnlp.tasks.treebanks import Leaves, is_many

if TYPE_CHECKING:
    from PIL.Image import Image

log = logging.getLogger(__name__)

_DRAWN, _LONGEST_DRAWN = 6, 20


class Parses(NamedTuple):
    """A parser's predictions for a corpus. The last four have an entry for each bracket."""

    tags: np.ndarray  # For each token, into the labels of the task's `leaves`.
    first: np.ndarray
    last: np.ndarray
    labels: list[str]
    probabilities: np.ndarray


class Parsing:
    """Scored by the F1 of labelled brackets. Parts of speech are predicted, and never input.

    Args:
        max_length: of a sentence, in tokens. Memory grows with its square, and time with its cube.
    """

    metric, higher_is_better = "f1", True
    decoders, sample_suffix = ("viterbi", "posterior"), ".mrg"

    def __init__(self, max_length: int = 500) -> None:
        require_positive(max_length=max_length)
        self.max_length, self.leaves = max_length, Leaves()
        self.labels: list[str] = []  # Of binary trees.
        self.root: str | None = None  # The label of any bracket around each training tree.

    def state_dict(self) -> dict[str, Any]:
        return {"leaves": self.leaves.state_dict(), "labels": self.labels, "root": self.root}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.leaves.load_state_dict(state["leaves"])
        self.labels, self.root = state["labels"], state["root"]

    def _within_limit(self, corpus: Corpus) -> Corpus:
        sentences = corpus.sentences
        for row in np.flatnonzero(sentences.lengths > self.max_length):
            raise UserError(
                f"{corpus.where(sentences.offsets[row])}: a sentence of {sentences.lengths[row]:,} "
                f"tokens is over the limit of {self.max_length:,}. Split it, or train with a "
                "higher task.max_length."
            )
        return corpus

    def read(self, path: str | Path, labelled: bool = True, **settings: Any) -> Corpus:
        parts = list(map(self._within_limit, self.leaves.read_files(path, labelled, **settings)))
        if len(parts) == 1:
            return parts[0]
        return Corpus([x for part in parts for x in part.examples], str(path), "trees")

    def stream(self, path: str | Path, **settings: Any) -> Iterator[Corpus]:
        if is_many(path):
            return map(self._within_limit, self.leaves.read_files(path, False, **settings))
        return map(self._within_limit, self.leaves.stream(path, **settings))

    def from_inputs(self, inputs: Sequence[Any]) -> Corpus:
        return self._within_limit(self.leaves.from_inputs(inputs))

    def fit(self, train: Corpus, **settings: Any) -> None:
        self.leaves.fit(train, **settings)
        self.labels = sorted({label for _, _, label in _binarized(train)})
        self.root = (train.examples[0].extra or {})["root"]
        if not (phrases := self._phrases()):
            raise UserError(f"{train.source}: its trees have words and tags, but no phrases.")
        log.info(f"{len(phrases)} kinds of phrase make {len(self.labels)} labels of binary trees.")

    def _phrases(self) -> set[str]:
        return {phrase for label in self.labels for phrase in phrases_in(label)}

    def inherit(self, old: Self) -> None:
        self.leaves.inherit(old.leaves)
        self.labels = list(dict.fromkeys([*old.labels, *self.labels]))

    def targets(self, corpus: Corpus) -> np.ndarray:
        """(S, 3) the first token, last token and label of each span of the binary trees."""
        ids = numbered(self.labels)
        return np.array([(first, last, ids[label]) for first, last, label in _binarized(corpus)])

    def check(self, corpus: Corpus) -> None:
        self.leaves.check(corpus)
        found = {label for x in corpus.examples for _, _, label in x.brackets or ()}
        if novel := sorted(found - self._phrases()):
            log.warning(
                f"{corpus.source}: phrases that are not in the training data will count as "
                f"misses: {first_few(novel)}"
            )

    def _tags(self, corpus: Corpus, parses: Parses) -> list[list[str]]:
        return corpus.by_example(Column(self.leaves.labels, parses.tags).strings())

    def statistics(self, corpus: Corpus, parses: Parses) -> Statistics:
        brackets = _brackets(parses, corpus.offsets)
        return evalb.statistics(corpus.examples, self._tags(corpus, parses), brackets)

    def metrics(self, totals: Mapping[str, float]) -> dict[str, Any]:
        return evalb.metrics(totals)

    def tag_lists(self, corpus: Corpus, parses: Parses) -> list[str]:
        """For each input, its sentences' trees on one line."""
        tokens = [token for example in corpus.examples for token in example.tokens]
        tags, edges = Column(self.leaves.labels, parses.tags).strings(), corpus.sentences.offsets
        trees = (
            as_text(tokens[start:stop], tags[start:stop], own, self.root)
            for (start, stop), own in zip(pairwise(edges), _brackets(parses, edges), strict=True)
        )
        return [" ".join(islice(trees, n)) for n in np.diff(edges.searchsorted(corpus.offsets))]

    def records(self, corpus: Corpus, parses: Parses) -> Iterator[dict[str, Any]]:
        probabilities = iter(parses.probabilities.round(6).tolist())
        columns = self._tags(corpus, parses), self.tag_lists(corpus, parses)
        for example, own, tags, tree in zip(
            corpus.examples, _brackets(parses, corpus.offsets), *columns, strict=True
        ):
            spans = example.spans_in_text(own, "probability", probabilities)
            record = {"tokens": example.tokens, "tags": tags, "tree": tree, "spans": spans}
            if example.tags is not None and example.brackets is not None:
                record["gold"] = as_text(example.tokens, example.tags, example.brackets, self.root)
            yield record

    def render(self, corpus: Corpus, parses: Parses, format: str | None) -> Iterator[str]:
        format = format or ("jsonl" if corpus.format == "jsonl" else "text")
        if format in ("text", "trees"):
            return iter(self.tag_lists(corpus, parses))
        if format != "jsonl":
            raise UserError(f"A parser has no --format {format}. Use trees or jsonl.")
        return output.render(corpus, self.records(corpus, parses), format)

    def pictures(self, records: Sequence[dict[str, Any]]) -> Iterator[tuple[str, "Image"]]:
        """The first few short sentences, each as it should be and as it was parsed."""
        from dnlp.tasks.tree_drawing import draw_pair

        rows = sorted(range(len(records)), key=lambda i: len(records[i]["tokens"]) > _LONGEST_DRAWN)
        for row in rows[:_DRAWN]:
            yield f"trees/{row + 1}", draw_pair(*trees_of(records[row]))


def trees_of(record: Mapping[str, Any]) -> list[Example]:
    """The gold tree of a scored sentence, and the predicted one."""
    return examples_of([record["gold"], record["tree"]], "predictions")


def _binarized(corpus: Corpus) -> Iterator[Bracket]:
    for example, base in zip(corpus.examples, corpus.offsets.tolist(), strict=False):
        for first, last, label in binarize(example.brackets or (), len(example.tokens)):
            yield base + first, base + last, label


def _brackets(parses: Parses, edges: np.ndarray) -> Iterator[list[Bracket]]:
    return by_stretch(parses.first, parses.last, parses.labels, edges)
