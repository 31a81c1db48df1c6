"""Raw text to sentences and tokens, keeping character offsets."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property

import sentencex
from icu4py.breakers import CharacterBreaker, WordBreaker

from dnlp.data.corpus import Example
from dnlp.data.vocabulary import normalize

_LONGEST_JOIN = 8


def characters(word: str) -> list[str]:
    """As a reader sees them: an accent or an emoji's modifier stays with its base."""
    return list(word if word.isascii() else CharacterBreaker(word, "root"))


class Tokenizer:
    """Sentences by sentencex and words by ICU, adjusted to the habits of the training data.

    Corpora disagree on `U.S.`, `well-known` and `didn't`, and a tagger does best on the tokens it
    was trained on. So pieces are joined, and clitics split off, where `words` shows them that way.

    Args:
        language: an ISO 639 code, which selects the abbreviations that end no sentence.
        words: counts of the training data's words.
    """

    def __init__(self, language: str = "en", words: Mapping[str, int] | None = None) -> None:
        self.language = language
        self.words = words or {}

    def __call__(self, text: str) -> Example:
        tokens, starts = [], []
        for match in re.finditer(r"\S+", text):
            chunk, start = match.group(), match.start()
            for token in [chunk] if chunk.isascii() and chunk.isalpha() else self._split(chunk):
                tokens.append(token)
                starts.append(start)
                start += len(token)
        sentences = sentencex.get_sentence_boundaries(self.language, text) if tokens else []
        breaks = {bisect_left(starts, sentence["start_index"]) for sentence in sentences}
        return Example(tokens, text=text, starts=starts, breaks=sorted(breaks - {0, len(tokens)}))

    def _count(self, word: str) -> int:
        return self.words.get(normalize(word), 0)

    @cached_property
    def _keeps_hyphens(self) -> bool:
        inside = sum(count for word, count in self.words.items() if "-" in word[1:-1])
        return inside > self._count("-")

    def _split(self, chunk: str) -> Iterator[str]:
        pieces = list(WordBreaker(chunk, self.language))
        start = 0
        while start < len(pieces):
            stops = range(min(len(pieces), start + _LONGEST_JOIN), start + 1, -1)
            stop = next((end for end in stops if self._is_word(pieces[start:end])), start + 1)
            yield from self._split_clitic("".join(pieces[start:stop]))
            start = stop

    def _is_word(self, pieces: list[str]) -> bool:
        if len(pieces) % 2 and set(pieces[1::2]) == {"-"} and self._keeps_hyphens:
            return all(piece[0].isalnum() for piece in pieces[::2])
        word = "".join(pieces)
        # `Mr.` is commoner than `Mr`, but a stray `said.` is not commoner than `said`.
        return self._count(word) > (self._count(word[:-1]) if word.endswith(".") else 0)

    def _split_clitic(self, word: str) -> list[str]:
        mark = max(word.rfind("'"), word.rfind("’"))
        if 0 < mark < len(word) - 1 and not self._count(word):
            for cut, clitic in (
                (mark - 1, word[mark - 1 :]),  # did n't
                (mark, word[mark:]),  # Ada 's
                (mark + 1, word[: mark + 1]),  # l' eau
            ):
                if cut > 0 and self._count(clitic):
                    return [word[:cut], word[cut:]]
        return [word]
