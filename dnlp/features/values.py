"""The values of atoms, as integers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from dnlp.data.arrays import numbered, pack_strings, ranges, unpack_strings
from dnlp.data.corpus import Corpus
from dnlp.errors import UserError
from dnlp.features.gazetteers import Matches
from dnlp.features.templates import Atom
from dnlp.kernels.cpu.features import ABSENT

_EDGES = ["<s>", "</s>"]  # The values before and after a sentence.
# A token may be in several names of one list, so its places in them are bits.
_PLACES = ["+".join(x for i, x in enumerate("BIES") if bits >> i & 1) for bits in range(1, 16)]


class TokenValues:
    """Computes each atom once for each distinct word, and remembers those of the training data."""

    def __init__(
        self, atoms: Sequence[Atom], clusters: Mapping[str, str], gazetteers: Sequence[str]
    ) -> None:
        self.atoms, self._clusters, self._gazetteers = atoms, clusters, gazetteers
        self._numbers: list[dict[str, int]] = [{} for _ in atoms]
        self._words: dict[str, int] = {}
        self._table = np.full((1, len(atoms)), ABSENT, np.int32)  # By word; the last row is spare.

    def state_dict(self) -> dict[str, Any]:
        state = {"words": pack_strings(self._words), "table": self._table}
        return state | {"values": list(map(pack_strings, self._numbers))}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._words, self._table = numbered(unpack_strings(state["words"])), state["table"]
        self._numbers = [numbered(unpack_strings(x), len(_EDGES)) for x in state["values"]]

    def names(self, atom: int) -> list[str]:
        """What each of an atom's integers stands for."""
        is_gazetteer = self.atoms[atom].kind == "gazetteer"
        return [*_EDGES, *(_PLACES if is_gazetteer else self._numbers[atom])]

    def _number(self, atom: int, values: Iterable[Any], learn: bool) -> list[int]:
        numbers = self._numbers[atom]
        texts = [None if x is None or x is False else str(x) for x in values]
        if learn:
            distinct = (text for text in dict.fromkeys(texts) if text is not None)
            numbers = self._numbers[atom] = numbered(distinct, len(_EDGES))
        return [numbers.get(text, ABSENT) for text in texts]  # type: ignore[arg-type]

    def _cluster(self, bits: int | None, word: str) -> str | None:
        found = self._clusters.get(word) or self._clusters.get(word.lower())
        return found and (found if found.strip("01") else found[:bits])  # Only a path has prefixes.

    def _spell(self, words: Sequence[str], learn: bool) -> np.ndarray:
        """(U, atoms), filled in for the atoms that depend on the word alone."""
        if learn:
            self._words = {}
        rows = np.array([self._words.get(word, -1) for word in words], np.int64)
        table, unknown = self._table[rows], np.flatnonzero(rows < 0)
        new = [words[i] for i in unknown.tolist()]
        for i, atom in enumerate(self.atoms if new else ()):
            if atom.kind in ("word", "cluster"):
                function = (
                    atom.argument if atom.kind == "word" else partial(self._cluster, atom.argument)
                )
                table[unknown, i] = self._number(i, _apply(atom, function, new), learn)
        if learn:
            self._words, self._table = numbered(words), np.concatenate([table, self._table[-1:]])
        return table

    def prepare(
        self, corpus: Corpus, matches: Matches | None, learn: bool
    ) -> Callable[[slice], np.ndarray]:
        """Return a function from a stretch of the corpus's tokens to their (N, atoms) values."""
        table, words = self._spell(corpus.words.types, learn), corpus.words.ids
        by_token = {}
        for i, atom in enumerate(self.atoms):
            if atom.kind == "column":
                column = corpus.column(atom.argument)
                by_token[i] = np.array(self._number(i, column.types, learn), np.int32)[column.ids]
            elif atom.kind == "gazetteer" and matches:
                own = matches.source == self._gazetteers.index(atom.argument)
                by_token[i] = _places(matches.first[own], matches.last[own], len(words))

        def values(tokens: slice) -> np.ndarray:
            found = table[words[tokens]]
            for i, column in by_token.items():
                found[:, i] = column[tokens]
            return found

        return values


def _apply(atom: Atom, function: Callable[[str], Any], words: list[str]) -> list[Any]:
    values: list[Any] = []
    try:
        values.extend(map(function, words))
    except Exception as error:  # It may be the user's own.
        word = words[len(values)]
        raise UserError(f"The feature {atom.name} failed on {word!r}: {error!r}") from error
    return values


def _places(first: np.ndarray, last: np.ndarray, tokens: int) -> np.ndarray:
    bits, long = np.zeros(tokens, np.int8), first < last
    inner = ranges(first[long] + 1, (last - first - 1)[long])
    for i, where in enumerate([first[long], inner, last[long], first[~long]]):
        bits[where] |= 1 << i
    return np.where(bits, bits + len(_EDGES) - 1, ABSENT)
