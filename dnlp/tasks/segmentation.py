"""Finding the words in text that has no spaces."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from dnlp.data import readers
from dnlp.data.corpus import Corpus, Example
from dnlp.data.files import json_line, suffix
from dnlp.data.sentences import is_spelled_out, put_together
from dnlp.data.tokenizer import characters
from dnlp.errors import UserError
from dnlp.tasks.predictions import Tagging
from dnlp.tasks.spans import SpanTagging


def _labelled(words: Sequence[str]) -> Example:
    spelled = [characters(part) for word in words for part in word.split()]
    tags = "".join("S" if len(x) == 1 else f"B{'I' * (len(x) - 2)}E" for x in spelled)
    return Example([character for x in spelled for character in x], list(tags))


def _unlabelled(text: str) -> Example:
    """Spaces that the text already has are kept, as the edges of what the model reads."""
    tokens: list[str] = []
    starts: list[int] = []
    breaks = []
    for chunk in re.finditer(r"\S+", text):
        spelled = characters(chunk[0])
        breaks.append(len(tokens))
        tokens += spelled
        starts += accumulate(map(len, spelled[:-1]), initial=chunk.start())
    return Example(tokens, text=text, starts=starts, breaks=breaks[1:])


class Segmentation(SpanTagging):
    """Tags each character as a word's beginning, inside, end or whole. Scored by the F1 of words.

    It learns from the spaces in lines of text, or from the tokens of any other format.
    """

    def __init__(self) -> None:
        super().__init__("BIOES", unknown_tag=None, tag_separator=None)

    def _guess(self, lines: list[str], path: str | Path, labelled: bool, columns: Any) -> str:
        if is_spelled_out(lines[: readers.guess.HEAD_LINES]):
            return "chars"
        is_listed = isinstance(columns, str | list) and suffix(path) not in (".conllu", ".mrg")
        return "columns" if is_listed else readers.guess_for_spacing(lines, path)

    def _corpus(
        self,
        lines: list[str],
        path: str | Path,
        format: str,
        settings: readers.Settings,
        is_remembered: bool,
    ) -> Corpus:
        labelled = settings.labelled
        if format == "chars":
            lines, format = put_together(lines, spaced=labelled), "text"
        words = readers.parse(
            lines, path, format, replace(settings, labelled=False, tokenizer=_by_spaces)
        )
        examples = []
        for given in words.examples:
            if labelled:
                example = _labelled(given.tokens)
            else:
                example = _unlabelled("".join(given.tokens) if given.text is None else given.text)
            example.extra = given.extra if format == "jsonl" else None
            examples.append(example)
        corpus = Corpus(examples, words.source, format)
        if labelled and all(len(x.tokens) < 2 for x in words.examples):
            raise UserError(f"{corpus.source}: no line has spaces between its words.")
        return corpus

    def from_inputs(self, inputs: Sequence[Any]) -> Corpus:
        for index, text in enumerate(inputs):
            if not isinstance(text, str):
                raise UserError(f"Input {index} is not a text: {text!r}")
        return Corpus(list(map(_unlabelled, inputs)))

    def _find_labels(self, train: Corpus) -> list[str]:
        return list("BIES")

    def metrics(self, totals: Mapping[str, float]) -> dict[str, Any]:
        metrics = super().metrics(totals)
        names = {"spans": "words", "tokens": "characters"}
        kept = ("f1", "precision", "recall", "accuracy", *names)
        return {names.get(name, name): metrics[name] for name in kept}

    def records(self, corpus: Corpus, tagging: Tagging) -> Iterator[dict[str, Any]]:
        each, every = (
            ("probability", "probabilities") if tagging.probabilistic else ("score", "scores")
        )
        for example, found in zip(corpus.examples, super().records(corpus, tagging), strict=True):
            record = _words(example, found["tags"])
            record[every] = [span[each] for span in found["spans"]]
            if "n_best" in found:
                record["n_best"] = [_words(example, x.pop("tags")) | x for x in found["n_best"]]
            if example.tags is not None:
                record["gold"] = _words(example, example.tags)["tokens"]
            yield record

    def render(self, corpus: Corpus, tagging: Tagging, format: str | None) -> Iterator[str]:
        format = format or ("jsonl" if corpus.format == "jsonl" else "text")
        if format not in ("text", "jsonl"):
            raise UserError(f"Segmented text has no --format {format}. Use text or jsonl.")
        for example, record in zip(corpus.examples, self.records(corpus, tagging), strict=True):
            fields = {
                "gold" if key == "tokens" else key: x for key, x in (example.extra or {}).items()
            }
            as_text = record["segmented"].replace("\n", " ")
            yield as_text if format == "text" else json_line(fields | record)


def _by_spaces(text: str) -> Example:
    return Example(text.split(), text=text)


def _words(example: Example, tags: Sequence[str]) -> dict[str, Any]:
    """The words that `tags` mark, and the text with a space before each that has none."""
    first = [t for t, tag in enumerate(tags) if tag in "BS"]
    tokens = ["".join(example.tokens[a:b]) for a, b in pairwise([*first, len(tags)])]
    if example.text is None:
        return {"segmented": " ".join(tokens), "tokens": tokens}
    spaced = {0, *example.breaks}
    cuts = [0, *(example.starts[t] for t in first if t not in spaced), len(example.text)]
    return {"segmented": " ".join(example.text[a:b] for a, b in pairwise(cuts)), "tokens": tokens}
