"""Word vectors as their users hold them."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from dnlp.data import questions, vector_files
from dnlp.data.files import STDIN, check_new, suffix, write_new
from dnlp.data.sentences import words_of
from dnlp.data.vectors import Vectors, are_finite, unit_rows
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError, nearest, require_positive, suggest
from dnlp.tasks.base import summed
from dnlp.tasks.word_questions import MOST_WORDS, Answers
from dnlp.vectors import clusters, plots

log = logging.getLogger(__name__)

Neighbours = list[tuple[str, float]]  # With their cosines, the nearest first.
_STANDARD_QUESTIONS = "named:wordvec-eval"
_USUAL_CLUSTERS = 256


def _is_one(words: Any) -> bool:
    """A document may be named by its number."""
    return isinstance(words, str | int | np.integer)


def _listed(words: Any) -> list[str]:
    return list(map(str, [words] if _is_one(words) else words))


def _is_vector(like: Any) -> bool:
    kinds = "fi" if isinstance(like, np.ndarray) else "f"
    return np.size(like) > 0 and np.ndim(like) > 0 and np.asarray(like).dtype.kind in kinds


class WordVectors(Vectors):
    """`words`, and a row of `matrix` for each.

    A word is looked for as written, then in lower case, then with 0 for each digit.
    """

    @classmethod
    def like(cls, vectors: Vectors) -> Self:
        return cls(vectors.words, vectors.matrix, vectors.compose, vectors.are_names)

    def __repr__(self) -> str:
        return f"WordVectors({len(self):,} x {self.matrix.shape[1]})"

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self._row(word) >= 0

    def __getitem__(self, words: str | Sequence[str]) -> np.ndarray:
        """A word's vector, or a row for each of several words."""
        listed = list(map(normalize, _listed(words)))
        found = self.of(listed)
        for word in (listed[i] for i in np.flatnonzero(~found.any(1))):
            if word not in self:
                near = nearest(word, reversed(self.words[:50_000]), cutoff=0.75)
                hint = f" Did you mean '{near}'?" if near else ""
                raise UserError(f"There is no vector for '{word}'.{hint}")
        return found[0] if _is_one(words) else found

    def _row(self, word: str) -> int:
        return self.vocabulary.find(normalize(str(word))) - 1

    def _directions(self, words: Sequence[str]) -> np.ndarray:
        found = self[words]
        for i in np.flatnonzero(~found.any(1)).tolist():
            raise UserError(f"The vector of '{words[i]}' is zero, so it is like no other.")
        return unit_rows(found)

    def similarity(self, one: str, other: str) -> float:
        """The cosine of their vectors."""
        return float(np.dot(*self._directions([one, other])))

    def similar(
        self,
        like: str | Sequence[str] | np.ndarray,
        *,
        unlike: str | Sequence[str] = (),
        top: int = 10,
    ) -> Neighbours:
        """The words nearest to a vector, or to the sum of some words less some others.

        Each word counts at length 1, and is left out of the result.
        """
        require_positive(top=top)
        given = _listed(unlike)
        query = -self._directions(given).sum(0)
        if _is_vector(like):
            if np.shape(like) != query.shape:
                raise UserError(f"The vector has the shape {np.shape(like)}, not {query.shape}.")
            query += unit_rows(np.array([like], np.float32))[0]
        else:
            given += (words := _listed(like))
            query += self._directions(words).sum(0)
        if not query.any():
            raise UserError("The query comes to zero, so no word is near it.")
        cosines = self.units @ unit_rows(query[None])[0]
        cosines[[row for row in map(self._row, given) if row >= 0]] = -np.inf
        cut = max(0, len(cosines) - top)
        rows = np.flatnonzero((cosines >= np.partition(cosines, cut)[cut]) & (cosines > -np.inf))
        rows = rows[np.argsort(-cosines[rows], kind="stable")[:top]]
        return [(self.words[row], float(cosines[row])) for row in rows]

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> Neighbours:
        """`a` is to `b` as `c` is to what?"""
        return self.similar([b, c], unlike=[a], top=top)

    def odd_one_out(self, words: Sequence[str]) -> str:
        """The one that is farthest from their mean."""
        if len(words := _listed(words)) < 3:
            raise UserError("It takes a list of three or more words to have an odd one out.")
        directions = self._directions(words)
        return words[int((directions @ directions.sum(0)).argmin())]

    def evaluate(
        self, *files: str | Path, limit: int = MOST_WORDS, encoding: str = "utf-8"
    ) -> dict[str, Any]:
        """The metrics on sets of analogies and of rated pairs, with the first `limit` words.

        With no file or folder, the sets are Mikolov's analogies, WordSim-353 and SimLex-999.
        """
        require_positive(limit=limit)
        sets = questions.read(list(files) or [_STANDARD_QUESTIONS], encoding)
        return Answers.metrics(summed(Answers(self, sets, limit).statistics()))

    def _without_spaces(self) -> list[str]:
        """The words, with `_` for each space, and more of it until they are distinct again."""
        names, taken = list(self.words), set(self.words)
        spaced = [i for i, word in enumerate(names) if words_of(word) != [word]]
        for i in spaced:
            names[i] = "_".join(words_of(names[i])) or "_"
            while names[i] in taken:
                names[i] += "_"
            taken.add(names[i])
        for i in spaced[:1]:
            log.info(f"{len(spaced):,} word(s) with spaces are written like '{names[i]}'.")
        return names

    def export(self, path: str | Path, format: vector_files.Format | None = None) -> None:
        """Write a new file: `binary` if its name ends in `.bin`, and else `word2vec` or `glove`."""
        is_binary, formats = suffix(path) == ".bin", get_args(vector_files.Format)
        format = format or ("binary" if is_binary else "word2vec")
        if format not in formats:
            raise UserError(f"Unknown format '{format}'. {suggest(format, formats)}")
        if is_binary != (format == "binary"):
            raise UserError(f"{path}: a file's name ends in .bin if it is binary, and only then.")
        if not are_finite(self.matrix):
            raise UserError("Some of the vectors are not finite, so none are written.")
        write_new(_new(path), vector_files.as_bytes(self._without_spaces(), self.matrix, format))

    def clusters(self, count: int = _USUAL_CLUSTERS, seed: int = 0) -> dict[str, str]:
        """Each word's k-means cluster, as a path of bits. Like clusters' paths start alike."""
        return dict(zip(self.words, clusters.paths(self.units, count, seed), strict=True))

    def export_clusters(self, path: str | Path, count: int = _USUAL_CLUSTERS) -> None:
        """Write a new file of `bits word` lines, which `clusters=` reads."""
        file = _new(path)
        pairs = zip(self.clusters(count).values(), self._without_spaces(), strict=True)
        write_new(file, ["".join(f"{bits}\t{word}\n" for bits, word in sorted(pairs)).encode()])

    def plot(
        self,
        path: str | Path | None = None,
        words: Sequence[str] = (),
        method: plots.Method = "pca",
        top: int = 200,
    ) -> Any:
        """A Matplotlib figure of some words, or else the first `top`, saved in any new `path`."""
        require_positive(top=top)
        file, words = path and _new(path), _listed(words)
        units = self._directions(words) if words else unit_rows(self.matrix[:top])
        figure = plots.draw(words or self.words[:top], units, method)
        if file:
            plots.save(figure, file)
        return figure


def _new(path: str | Path) -> Path:
    """Checked before the work of making its content."""
    if path == STDIN:
        raise UserError("Name a file to write. This cannot go to standard output.")
    check_new(file := Path(path).expanduser())
    return file
