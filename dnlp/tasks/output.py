"""A tagger's records as lines of output."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from dnlp.data.corpus import Corpus, Example
from dnlp.data.files import json_line
from dnlp.data.readers import columns, conllu
from dnlp.errors import UserError, suggest

Record = dict[str, Any]
FORMATS = ("columns", "conllu", "jsonl", "text", "kaggle")


def render(corpus: Corpus, records: Iterable[Record], format: str) -> Iterator[str]:
    pairs = zip(corpus.examples, records, strict=True)
    if format == "jsonl":
        keep = corpus.format == "jsonl"  # The user's own fields, such as an id.
        return (
            _as_json((example.extra or {}) if keep else {}, record) for example, record in pairs
        )
    if format == "text":
        return (_inline(example, record) for example, record in pairs)
    raise UserError(f"Unknown format '{format}'. {suggest(format, FORMATS)}")


def as_columns(
    corpus: Corpus, tags: list[list[str]], format: str, conllu_column: int | None
) -> Iterator[str]:
    pairs = zip(corpus.examples, tags, strict=True)
    if format == corpus.format:
        by_line = dict(chain.from_iterable(zip(x.lines, own, strict=True) for x, own in pairs))
        if format == "conllu":
            return conllu.with_tags(corpus.lines, by_line, conllu_column)
        return columns.with_tags(corpus.lines, by_line)
    if format == "conllu":
        raise UserError("--format conllu needs CoNLL-U input. Use columns, jsonl or text.")
    return ("".join(map("{}\t{}\n".format, x.tokens, own)) for x, own in pairs)


def _as_json(fields: Mapping[str, Any], record: Record) -> str:
    # Labels that came with the input are kept beside the predicted ones.
    moved = {"tags": "gold", "spans": "gold_spans"}
    moved |= {"tree": "gold_tree"} if "tree" in record else {}
    return json_line({moved.get(key, key): value for key, value in fields.items()} | record)


def _inline(example: Example, record: Record) -> str:
    """`[PER Ada Lovelace] wrote` for spans, and `Ada/PROPN wrote/VERB` for tokens."""
    if "spans" not in record:
        return " ".join(map("{}/{}".format, record["tokens"], record["tags"]))
    text, position = example.located()[0], 0
    pieces: list[str] = []
    for span in record["spans"]:
        pieces += text[position : span["start"]], f"[{span['label']} {span['text']}]"
        position = span["end"]
    return ("".join(pieces) + text[position:]).replace("\n", " ")
