"""Cutting words into pieces with sentencepiece (Kudo and Richardson, 2018)."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np

from dnlp.errors import UserError

Method = Literal["unigram", "bpe"]
WORD_START = "\u2581"  # What the first piece of a word starts with.
_FEWEST = 300  # The 256 bytes, and room for some letters.
_PARTS = re.compile(r"\S{1,500}").findall  # The trainer would skip a longer row.


class Subwords:
    """Lossless: a character that has no piece is spelled by its bytes.

    No piece spans two words, so each distinct word is cut once, however often it occurs.
    """

    def __init__(self, model: np.ndarray) -> None:
        import sentencepiece

        self.model = model  # The bytes of sentencepiece's own file.
        self._cutter = sentencepiece.SentencePieceProcessor(model_proto=model.tobytes())
        self.pieces: list[str] = self._cutter.id_to_piece(list(range(len(self._cutter))))

    @classmethod
    def learn(cls, words: Mapping[str, int], method: Method, size: int) -> Self:
        """At most `size` pieces, from counts of words."""
        import sentencepiece

        if size < _FEWEST:
            raise UserError(f"pieces must be at least {_FEWEST}, as 256 are bytes; got {size}")
        # The trainer considers only pieces that its rows show twice, whatever their counts.
        rows = [
            f"{' '.join([part] * copies)}\t{times}"
            for word, count in sorted(words.items())
            for part in _PARTS(word)
            for copies, times in [(2, count // 2), (1, count % 2)]
            if times
        ]
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(rows),
                input_format="tsv",
                model_writer=model,
                model_type=method,
                vocab_size=size,
                hard_vocab_limit=False,
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                byte_fallback=True,
                bos_id=-1,
                eos_id=-1,
                num_threads=1,  # More would change the order of sums, and so the pieces.
                minloglevel=2,
            )
        except RuntimeError as error:
            cause = str(error).rpartition("] ")[2].partition(". ")[0]
            raise UserError(f"Cannot learn pieces={size} from this text. {cause}.") from error
        return cls(np.frombuffer(model.getvalue(), np.uint8))

    def cut(self, words: Sequence[str]) -> list[list[int]]:
        """Each word as indices into `pieces`."""
        return self._cutter.encode(list(words), num_threads=1)

    def join(self, pieces: Sequence[str]) -> str:
        return self._cutter.decode(self._cutter.piece_to_id(list(pieces)))
