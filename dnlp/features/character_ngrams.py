"""The character n-grams of words (Bojanowski et al., 2017)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from dnlp.data.arrays import Ragged, numbered
from dnlp.errors import UserError


class CharacterNGrams:
    """Numbers the n-grams that two or more of `words` share, with `<` and `>` at a word's ends.

    Each has a number of its own, where fastText hashes them into shared ones.
    """

    def __init__(self, words: Sequence[str], lengths: Sequence[int]) -> None:
        if len(lengths) != 2 or not 0 < lengths[0] <= lengths[1]:
            raise UserError(f"ngrams must be the least and most characters, as [3,6]: {lengths}")
        self._lengths = range(lengths[0], lengths[1] + 1)
        counts = Counter(chain.from_iterable(map(self._list, words)))
        self._numbers = numbered(ngram for ngram, count in counts.items() if count > 1)

    def _list(self, word: str) -> dict[str, None]:
        word = f"<{word}>"
        return {word[i : i + n]: None for n in self._lengths for i in range(len(word) - n + 1)}

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __call__(self, words: Sequence[str]) -> Ragged:
        known = self._numbers
        return Ragged.from_rows(
            [[known[x] for x in self._list(word) if x in known] for word in words]
        )
