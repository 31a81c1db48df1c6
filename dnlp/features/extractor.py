"""Templates compiled to integer arrays, and the features that they find in a corpus."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from dnlp.data import batching
from dnlp.data.arrays import Ragged, offsets_of, pack_strings, unpack_strings
from dnlp.data.corpus import Corpus
from dnlp.data.lexicons import read_clusters, read_gazetteers
from dnlp.data.named import locate
from dnlp.errors import UserError, suggest
from dnlp.features import atoms
from dnlp.features.gazetteers import Gazetteers, Matches
from dnlp.features.index import Trie, TupleIndex
from dnlp.features.parser import parse
from dnlp.features.templates import Conjunction, Template, Term, union
from dnlp.features.values import TokenValues
from dnlp.kernels.cpu import features as kernels
from dnlp.kernels.cpu.features import ABSENT, TOKEN_ROWS

Templates = Template | str | Sequence[Template | str]
_GROUPS = [{"token"}, {"first"}, {"last"}]  # The anchors in each of a token's rows.
_PLACES = {"token": kernels.FIRST, "first": kernels.FIRST, "last": kernels.LAST}


class Features:
    """Numbers the features that templates find in training data, and finds them in other text.

    Args:
        templates: one or a list, each a `Template` or its text.
        extra: more of them, which saves repeating a recipe's.
        functions: the user's own atoms, by the names that the text gives them.
        gazetteers: files of names, or folders of such files.
        clusters: each word's cluster, or a file of them.
        encoding: of those files.
    """

    def __init__(
        self,
        templates: Templates,
        extra: Templates | None = None,
        functions: Mapping[str, Callable[[str], Any]] | None = None,
        gazetteers: str | Path | Sequence[str | Path] | None = None,
        clusters: str | Path | Mapping[str, str] | None = None,
        encoding: str = "utf-8",
    ) -> None:
        usual, self._extra = (
            union(parse(x, functions) if isinstance(x, str) else x for x in _listed(part))
            for part in (templates, extra)
        )
        self.template = usual + self._extra
        kinds = {atom.kind for atom in self.template.atoms}
        for kind, source in ("gazetteer", gazetteers), ("cluster", clusters):
            if source and kind not in kinds:
                raise UserError(f"{kind}s is set, but no template uses {kind}()")
        self.gazetteers = Gazetteers(read_gazetteers(_listed(gazetteers), encoding))
        if isinstance(clusters, str | Path):
            clusters = read_clusters(locate(clusters), encoding) if clusters else None
        self._clusters = dict(clusters or {})
        # A saved model holds what was in the files.
        self.saved_settings = {"gazetteers": None, "clusters": None}
        self.longest = 0  # The longest span; 0 for a tagger.
        self._compile()

    def _expand(self, term: Term) -> list[Term]:
        """`gazetteer()` stands for each list. Without their files, it and `cluster()` drop out."""
        if term.atom.kind == "gazetteer":
            titles = [x for x in self.gazetteers.titles if term.atom.argument in (None, x)]
            return [term._replace(atom=atoms.gazetteer(x).conjunctions[0][0].atom) for x in titles]
        return [] if term.atom.kind == "cluster" and not self._clusters else [term]

    def _compile(self) -> None:
        expanded = (product(*map(self._expand, terms)) for terms in self.template.conjunctions)
        distinct = Template(terms for options in expanded for terms in options).conjunctions
        self.conjunctions = sorted(distinct, key=_group)
        groups = np.array([_group(terms) for terms in self.conjunctions], np.int64)
        self._groups = offsets_of(np.bincount(groups, minlength=TOKEN_ROWS + 1))
        every = [term for terms in self.conjunctions for term in terms]
        self._atoms = list(dict.fromkeys(term.atom for term in every))
        self._span_atoms = list(dict.fromkeys(x.atom for x in every if x.anchor == "whole"))

        width = max(map(len, self.conjunctions), default=1)
        self._terms = np.full((len(self.conjunctions), width, 4), kernels.UNUSED, np.int32)
        for row, terms in zip(self._terms, self.conjunctions, strict=True):
            for cell, (atom, offset, anchor) in zip(row, terms, strict=False):
                number = (self._span_atoms if anchor == "whole" else self._atoms).index(atom)
                cell[:] = _PLACES.get(anchor, kernels.WHOLE), number, offset, not atom.is_flag
        self._values = TokenValues(self._atoms, self._clusters, self.gazetteers.titles)
        self._sequences, self._index = Trie(), TupleIndex(np.empty((0, width + 1), np.int32))
        vars(self).pop("_state", None)

    def check(self, spans: bool) -> None:
        """Refuse templates that cannot serve a tagger, or a span model."""
        titles = self.gazetteers.titles
        for term in (term for terms in self.template.conjunctions for term in terms):
            if term.anchor != "token" and not spans:
                raise UserError(f"{term} describes a span, so it needs ner/semi_crf or parse/crf.")
            if term.atom.kind == "gazetteer" and term.atom.argument not in (None, *titles):
                mend = suggest(str(term.atom.argument), titles) if titles else "Set gazetteers=."
                raise UserError(f"There is no {term.atom.name}. {mend}")
        for atom in self._extra.atoms:  # Only a recipe's templates may drop out unremarked.
            if not self._expand(Term(atom)):
                raise UserError(f"The template {atom.name} needs a file. Set {atom.kind}s=.")
        if not self.conjunctions:
            raise UserError(
                "There are no templates, or only those that need gazetteers or clusters."
            )

    @property
    def columns(self) -> list[str]:
        """The columns that the input must have beside the words."""
        return [atom.argument for atom in self._atoms if atom.kind == "column"]

    @property
    def rows_per_token(self) -> int:
        return TOKEN_ROWS + self.longest if self.longest else 1

    def __len__(self) -> int:
        return len(self._index)

    def fit(self, corpus: Corpus, spans: np.ndarray | None = None) -> Ragged:
        """Number the features of the training data afresh, and return those of each row.

        Args:
            spans: for a span model, (N, K) true on the spans that may be right, by first token and
                length - 1. The others are far too many to bring features of their own.
        """
        self.longest = 0 if spans is None else spans.shape[1]
        if spans is None:
            return self._find(corpus, True, None)
        self._find(corpus, True, spans)
        return self(corpus)

    def __call__(self, corpus: Corpus) -> Ragged:
        """The known features of each token's `rows_per_token` rows."""
        return self._find(corpus, False, None)

    def _find(self, corpus: Corpus, learn: bool, spans: np.ndarray | None) -> Ragged:
        find, tokens = self.finder(corpus, learn), len(corpus.words.ids)
        spans = np.ones((tokens, self.longest), bool) if spans is None else spans
        found = np.empty(self._most(spans), np.int32)  # Memory is only taken up as it is filled.
        offsets = np.zeros(tokens * self.rows_per_token + 1, np.int64)
        ends, count = offsets[1:].reshape(tokens, self.rows_per_token), 0
        for block in batching.blocks(corpus.sentences.offsets):
            rows = slice(block[0], block[-1])
            ends[rows] = count + find(block, spans[rows], found[count:])[1]
            count = ends[rows.stop - 1, -1]
        return Ragged(found[:count], offsets)

    def _most(self, wanted: np.ndarray) -> int:
        """The features that can fire on some tokens and their (N, K) wanted spans."""
        in_tokens, in_all = self._groups[-2:].tolist()
        return len(wanted) * in_tokens + int(wanted.sum()) * (in_all - in_tokens)

    def finder(self, corpus: Corpus, learn: bool = False) -> Callable[..., tuple[Any, Any]]:
        """A function from a block of sentences and its wanted spans to `found` and `ends`.

        Those are as in `find_features`. To `learn` is to number the features afresh.
        """
        if learn:
            self._compile()
        matches = self.gazetteers.match(corpus) if self.gazetteers.titles else None
        values_of = self._values.prepare(corpus, matches, learn)

        def find(block: np.ndarray, wanted: np.ndarray, out: Any = None) -> tuple[Any, Any]:
            values, sentences = values_of(slice(block[0], block[-1])), block - block[0]
            listed = self._listed_spans(matches, block[0], wanted.shape)
            span_values = self._span_values(values, sentences, wanted, listed, learn)
            if learn:
                self._index.reserve(self._most(wanted))
            found = np.empty(self._most(wanted), np.int32) if out is None else out
            longest = wanted.shape[1]
            ends = np.empty((len(wanted), TOKEN_ROWS + longest if longest else 1), np.int64)
            inputs = self._terms, self._groups, sentences, values, span_values, wanted
            kernels.find_features(self._index.table, learn, *inputs, found, ends)
            return found[: ends[-1, -1]], ends

        return find

    def _listed_spans(self, matches: Matches | None, start: int, shape: Any) -> np.ndarray:
        """(N, K, lists) true where a span is a name, from the token `start` on."""
        listed = np.zeros((*shape, len(self.gazetteers.titles)), bool)
        if matches and listed.size:
            first, width = matches.first - start, matches.last - matches.first
            own = (first >= 0) & (first < shape[0]) & (width < shape[1])
            listed[first[own], width[own], matches.source[own]] = True
        return listed

    def _span_values(
        self,
        values: np.ndarray,
        sentences: np.ndarray,
        wanted: np.ndarray,
        listed: np.ndarray,
        learn: bool,
    ) -> np.ndarray:
        found = np.full((*wanted.shape, len(self._span_atoms)), ABSENT, np.int32)
        lengths = np.arange(1, wanted.shape[1] + 1)
        for i, atom in enumerate(self._span_atoms):
            if atom.kind == "length":
                found[:, :, i] = atom.argument(lengths) if atom.argument else lengths
            elif atom.kind == "gazetteer":
                found[listed[:, :, self.gazetteers.titles.index(atom.argument)], i] = 0
            else:
                starts = np.arange(len(values))
                stops = starts + (wanted * lengths).max(1)
                stops = np.minimum(stops, np.repeat(sentences[1:], np.diff(sentences)))
                symbols = values[:, self._atoms.index(atom)]
                for k, (first, nodes) in enumerate(
                    self._sequences.walk(symbols, starts, stops, learn)
                ):
                    found[first, k, i] = nodes
        return found

    def renumber(self, order: np.ndarray, found: Ragged) -> None:
        """Give feature `order[i]` the number i, here and in `found`."""
        self._index = TupleIndex(self._index.rows[order])
        numbers = np.empty(len(order), np.int32)
        numbers[order] = np.arange(len(order))
        for part in np.array_split(found.values, 1 + len(found.values) // 2**16):
            part[:] = numbers[part]
        vars(self).pop("_state", None)

    @property
    def conjunction_of(self) -> np.ndarray:
        """For each feature, its place in `conjunctions`."""
        return self._index.rows[:, 0]

    def names(self, features: Sequence[int]) -> list[str]:
        """Such as `suffix(3)=ing & shape[-1]=Xxx`."""
        known = {atom: self._values.names(i) for i, atom in enumerate(self._atoms)}

        def name(term: Term, value: int) -> str:
            if term.anchor != "whole":
                return f"{term}={known[term.atom][value]}"
            if term.atom.kind in ("length", "gazetteer"):
                return f"{term}={value}" if term.atom.kind == "length" else str(term)
            return (
                f"{term}={' '.join(known[term.atom][x] for x in self._sequences.sequence(value))}"
            )

        keys = self._index.rows[np.array(features, np.int64)].tolist()
        return [" & ".join(map(name, self.conjunctions[key[0]], key[1:])) for key in keys]

    @cached_property
    def _state(self) -> dict[str, Any]:
        return {
            "gazetteers": self.gazetteers.state_dict(),
            "clusters": [pack_strings(self._clusters), pack_strings(self._clusters.values())],
            "values": self._values.state_dict(),
            "longest": self.longest,
            "sequences": self._sequences.rows,
            "index": self._index.rows,
        }

    def state_dict(self) -> dict[str, Any]:
        return self._state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.gazetteers.load_state_dict(state["gazetteers"])
        self._clusters = dict(zip(*map(unpack_strings, state["clusters"]), strict=True))
        self._compile()
        self._values.load_state_dict(state["values"])
        self.longest, self._sequences = state["longest"], Trie(state["sequences"])
        self._index = TupleIndex(state["index"])


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Path | Template) else list(value or ())


def _group(terms: Conjunction) -> int:
    """The kind of row in which a conjunction fires. What needs only one token is found once."""
    anchors = {term.anchor for term in terms}
    if anchors in _GROUPS:
        return _GROUPS.index(anchors)  # type: ignore[arg-type]
    if "token" in anchors:
        raise UserError(
            f"In {Template([terms])}, a term of each token inside a span is joined to one of the "
            "span itself. Put first(), last() or whole() around it."
        )
    return TOKEN_ROWS
