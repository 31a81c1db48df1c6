"""Finding listed names in text."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from dnlp.data.arrays import Column, Ragged, numbered, offsets_of, pack_strings, unpack_strings
from dnlp.data.corpus import Corpus
from dnlp.data.schemes import Spans
from dnlp.data.vocabulary import normalize
from dnlp.features.atoms import fold
from dnlp.features.index import Trie

log = logging.getLogger(__name__)

# Names and tokens are compared piece by piece, so it does not matter how either was tokenised.
# A piece is a run of letters and digits, or one other character, or one of a script without spaces.
_UNSPACED = "\\u0e00-\\u109f\\u1780-\\u17ff\\u3040-\\u9fff"  # Thai to Burmese, Khmer, CJK.
_PIECES = re.compile(rf"[^\W{_UNSPACED}]+|\S").findall
_TURKISH_I = str.maketrans("İı", "ii")
_FEWEST_NAMES = 20  # Of a type, for their coverage to say anything.


def _pieces(text: str) -> list[str]:
    if text.isascii() and text.isalpha():
        return [text.lower()]
    return _PIECES(fold(normalize(text).translate(_TURKISH_I).casefold()))


class Matches(NamedTuple):
    """Every span of a corpus that is a name in a list, overlapping or not."""

    first: np.ndarray
    last: np.ndarray
    source: np.ndarray  # Which list.


class Gazetteers:
    """Lists of names, matched whatever their case, and with any number for a number."""

    def __init__(self, lists: Mapping[str, Sequence[str]]) -> None:
        self.titles = list(lists)
        names = list(map(_pieces, chain.from_iterable(lists.values())))
        source = np.repeat(np.arange(len(lists)), [len(x) for x in lists.values()])
        pieces, offsets = Column.from_strings(chain(*names)), offsets_of(list(map(len, names)))
        self._pieces = numbered(pieces.types)
        self._trie, nodes = Trie(), np.zeros(len(names), np.int64)
        for which, reached in self._trie.walk(pieces.ids, offsets[:-1], offsets[1:], add=True):
            nodes[which] = reached
        self._listed = np.zeros((len(self._trie), len(lists)), bool)
        self._listed[nodes, source] = True

    def state_dict(self) -> dict[str, Any]:
        state = {"titles": self.titles, "pieces": pack_strings(self._pieces)}
        return state | {"trie": self._trie.rows, "listed": self._listed}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.titles, self._trie, self._listed = (
            state["titles"],
            Trie(state["trie"]),
            state["listed"],
        )
        self._pieces = numbered(unpack_strings(state["pieces"]))

    def match(self, corpus: Corpus) -> Matches:
        rows = [[self._pieces.get(x, -1) for x in _pieces(w)] or [-1] for w in corpus.words.types]
        tokens, sentences = Ragged.from_rows(rows).take(corpus.words.ids), corpus.sentences
        stops = np.repeat(tokens.offsets[sentences.offsets[1:]], sentences.lengths)
        ending = np.full(len(tokens.values), -1)  # The token whose last piece this is.
        ending[tokens.offsets[1:] - 1] = np.arange(len(tokens))
        found = [np.empty((3, 0), np.int64)]
        for depth, (first, nodes) in enumerate(
            self._trie.walk(tokens.values, tokens.offsets[:-1], stops)
        ):
            last = ending[tokens.offsets[first] + depth]
            hit, source = np.nonzero(self._listed[nodes] & (last >= 0)[:, None])
            found.append(np.array([first[hit], last[hit], source]))
        return Matches(*np.concatenate(found, 1))

    def report(self, train: Corpus) -> None:
        matches = np.bincount(self.match(train).source, minlength=len(self.titles))
        log.info(
            f"{len(self.titles)} gazetteer(s) match {matches.sum():,} spans of the training data."
        )
        if idle := [title for title, count in zip(self.titles, matches, strict=True) if not count]:
            log.warning(
                f"No name in {', '.join(idle)} is in the training data, so the model cannot learn "
                "to use it. A gazetteer has one name a line, and nothing else."
            )

    def _coverage(self, corpus: Corpus, spans: Spans, fewest: int) -> dict[tuple[str, str], float]:
        """The share of each type's distinct names that each list has, and that any has."""
        listed: dict[tuple[int, int], set[int]] = {}
        for first, last, source in zip(*(x.tolist() for x in self.match(corpus)), strict=True):
            listed.setdefault((first, last), set()).add(source)
        words = corpus.words.ids.tolist()
        names: dict[str, dict[tuple[int, ...], set[int]]] = {}
        gold = zip(spans.first.tolist(), spans.last.tolist(), spans.labels.strings(), strict=True)
        for first, last, kind in gold:
            name = tuple(words[first : last + 1])
            names.setdefault(kind, {})[name] = listed.get((first, last), set())
        coverage = {}
        for kind, found in names.items():
            if len(found) < fewest:
                continue
            for source, title in enumerate(self.titles):
                coverage[title, kind] = sum(source in x for x in found.values()) / len(found)
            coverage["all the lists together", kind] = sum(map(bool, found.values())) / len(found)
        return coverage

    def warn_of_leaks(self, splits: Mapping[str, tuple[Corpus, Spans]]) -> None:
        """A model learns to trust a list of its own training names, which then fails it."""
        train = self._coverage(*splits["train"], _FEWEST_NAMES)
        coverage = {name: self._coverage(*x, 1) for name, x in splits.items() if name != "train"}
        # Data that was held out of the training file would be in such a list too.
        others = [x for x in coverage if splits[x][0].source != splits["train"][0].source]
        for (title, kind), share in train.items():
            elsewhere = [
                (coverage[x][title, kind], x) for x in others if (title, kind) in coverage[x]
            ]
            if share < 0.9 or (elsewhere and elsewhere[0][0] > share - 0.2):
                continue
            contrast = "; give a data.dev to compare with"
            if elsewhere:
                contrast = f", but {elsewhere[0][0]:.0%} of those in {elsewhere[0][1]}"
            log.warning(
                f"The gazetteer '{title}' {'looks' if elsewhere else 'may be'} built from the "
                f"training data: it has {share:.0%} of the {kind or 'span'} names there{contrast}. "
                "A model trusts such a list too much, and misses new names."
            )
            return
