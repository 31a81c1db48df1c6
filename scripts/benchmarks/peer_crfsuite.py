"""CRFsuite through python-crfsuite, with the 19 templates of `papers/crfsuite_chunking`.

Attributes are lists of short strings, which is its fastest input, built a column at a time.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pycrfsuite

Sentence = tuple[Sequence[str], ...]  # Its words, parts of speech and tags.


def read(path: Path) -> Iterator[Sentence]:
    with path.open(encoding="utf-8") as lines:
        for is_sentence, rows in groupby(map(str.split, lines), bool):
            if is_sentence:
                yield tuple(zip(*rows, strict=True))


def attributes(words: Sequence[str], pos: Sequence[str]) -> list[list[str]]:
    w, p = (["<s>", "<s>", *column, "</s>", "</s>"] for column in (words, pos))
    shifted = [w[i:] for i in range(5)] + [p[i:] for i in range(5)]
    items = [
        [
            *("a" + w0, "b" + w1, "c" + w2, "d" + w3, "e" + w4, f"f{w1} {w2}", f"g{w2} {w3}"),
            *("h" + p0, "i" + p1, "j" + p2, "k" + p3, "l" + p4),
            *(f"m{p0} {p1}", f"n{p1} {p2}", f"o{p2} {p3}", f"p{p3} {p4}"),
            *(f"q{p0} {p1} {p2}", f"r{p1} {p2} {p3}", f"s{p2} {p3} {p4}"),
        ]
        for w0, w1, w2, w3, w4, p0, p1, p2, p3, p4 in zip(*shifted, strict=False)
    ]
    # These are dnlp's transitions from and to the sentence boundary.
    items[0].append("BOS"), items[-1].append("EOS")
    return items


def train(source: Path, model: Path, algorithm: str, settings: dict[str, Any]) -> list[dict]:
    """From file to model. Returns the log of each iteration."""
    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for words, pos, tags in read(source):
        trainer.append(attributes(words, pos), tags)
    trainer.train(str(model))
    return trainer.logparser.iterations


class Tagger:
    def __init__(self, model: Path) -> None:
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open(str(model))

    def __call__(self, sentences: Sequence[Sentence]) -> list[list[str]]:
        return [self._tagger.tag(attributes(words, pos)) for words, pos, *_ in sentences]
