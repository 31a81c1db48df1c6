"""Scoring word vectors on analogies, and against people's ratings of pairs of words.

As in gensim, case is ignored, only the first words are used, and a question with any other word is
left unanswered.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data.arrays import Column
from dnlp.data.questions import QuestionSet
from dnlp.data.vectors import Vectors, unit_rows
from dnlp.kernels.cpu.analogies import improve_answers
from dnlp.kernels.cpu.simd import whole_vectors
from dnlp.tasks.base import Statistics, percent

MOST_WORDS = 300_000
_CANDIDATES_AT_ONCE = 512  # Their cosines with the words that are asked stay in the cache.


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2


@dataclass(frozen=True)
class Answers:
    vectors: Vectors
    sets: list[QuestionSet]
    limit: int = MOST_WORDS

    @cached_property
    def _rows(self) -> tuple[dict[str, int], np.ndarray]:
        """The first row that has each upper-cased word, and that row for each row."""
        first: dict[str, int] = {}
        folded = map(str.upper, self.vectors.words[: self.limit])
        return first, np.array([first.setdefault(x, i) for i, x in enumerate(folded)], np.int64)

    def _analogies(self, questions: np.ndarray) -> np.ndarray:
        """The row of the answer to each of (Q, 3) rows, or -1 if there is no other word."""
        matrix, folded = self.vectors.matrix, self._rows[1]
        asked, places = np.unique(questions, return_inverse=True)
        units = unit_rows(matrix[asked])

        def search(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            best, found = np.full(len(places), -np.inf, np.float32), np.full(len(places), -1)
            for start in starts:
                candidates = folded[start : start + _CANDIDATES_AT_ONCE]
                # Padding repeats the last candidate.
                rows = np.arange(whole_vectors(len(candidates))).clip(max=len(candidates) - 1)
                cosines = units @ unit_rows(matrix[start + rows]).T
                improve_answers(cosines, candidates, places, asked, best, found)
            return best, found

        starts = np.array_split(np.arange(0, len(folded), _CANDIDATES_AT_ONCE), cores.count())
        with cores.blas_threads(1):
            best, found = map(np.array, zip(*cores.map_over(search, starts), strict=True))
        return found[best.argmax(0), np.arange(len(places))]

    @cached_property
    def _answers(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each set: the questions that can be answered, their words' rows, and the answers."""
        answers, find = [], self._rows[0].get
        for own in self.sets:
            words = Column.from_strings(word for question in own.words for word in question)
            rows = np.array([find(word.upper(), -1) for word in words.types])[words.ids]
            known = np.flatnonzero(rows.reshape(len(own.words), -1).min(1) >= 0)
            rows = rows.reshape(len(own.words), -1)[known]
            if own.ratings:
                left, right = (unit_rows(self.vectors.matrix[side]) for side in rows.T)
                answers.append((known, rows, (left * right).sum(1)))
            else:
                answers.append((known, rows, self._analogies(rows[:, :3])))
        return answers

    def statistics(self) -> Statistics:
        """Each question's outcome, and the terms of each set's correlation."""
        outcomes: list[str] = []
        terms, size = {}, sum(len(own.words) for own in self.sets)
        for own, (known, rows, answers) in zip(self.sets, self._answers, strict=True):
            marks = np.full(len(own.words), "unanswered", object)
            marks[known] = np.where(answers == rows[:, -1], "right", "wrong")
            if own.ratings:
                marks[known] = "rated"
                x, y = _centred_ranks(answers), _centred_ranks(np.array(own.ratings)[known])
                for name, products in {"xy": x * y, "xx": x * x, "yy": y * y}.items():
                    terms[f"{name} {own.name}"] = term = np.zeros(size)
                    term[len(outcomes) + known] = products
            pairs = zip(own.sections or [""] * len(marks), marks.tolist(), strict=True)
            outcomes += [f"{own.name}\n{section}\n{mark}" for section, mark in pairs]
        return {"outcomes": Column.from_strings(outcomes)} | terms

    @staticmethod
    def metrics(totals: Mapping[str, Any]) -> dict[str, Any]:
        """`accuracy` is over all analogies, and `spearman` the mean of the sets that have one."""
        marks: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for outcome, count in totals["outcomes"].items():
            name, section, mark = outcome.rsplit("\n", 2)
            marks[name][section][mark] += count
        by_set, analogies = {}, Counter[str]()
        for name, sections in marks.items():
            whole = sum(sections.values(), Counter[str]())
            if f"xy {name}" in totals:
                spread = math.sqrt(totals[f"xx {name}"] * totals[f"yy {name}"])
                correlation = {"spearman": totals[f"xy {name}"] / spread} if spread else {}
                by_set[name] = correlation | _sizes(whole)
            else:
                by_section = {x: _accuracy(own) | _sizes(own) for x, own in sections.items() if x}
                by_set[name] = _accuracy(whole) | _sizes(whole) | {"by_section": by_section}
                analogies += whole
        metrics: dict[str, Any] = _accuracy(analogies) if analogies else {}
        if correlations := [x["spearman"] for x in by_set.values() if "spearman" in x]:
            metrics["spearman"] = sum(correlations) / len(correlations)
        return metrics | {"by_set": by_set}

    def records(self) -> Iterator[dict[str, Any]]:
        for own, (known, _, answers) in zip(self.sets, self._answers, strict=True):
            found = dict(zip(known.tolist(), answers.tolist(), strict=True))
            for i, words in enumerate(own.words):
                if own.ratings:
                    result = {"cosine": found.get(i), "gold": own.ratings[i]}
                    yield {"set": own.name, "words": words} | result
                else:
                    answer = self.vectors.words[found[i]] if found.get(i, -1) >= 0 else None
                    yield {"set": own.name, "words": words[:3], "answer": answer, "gold": words[3]}


def _accuracy(marks: Counter[str]) -> dict[str, Any]:
    return {"accuracy": percent(marks["right"], marks["right"] + marks["wrong"])}


def _sizes(marks: Counter[str]) -> dict[str, Any]:
    return {"answered": marks.total() - marks["unanswered"], "questions": marks.total()}
