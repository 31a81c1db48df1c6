"""JSON Lines: `tokens` with `tags`, or `text` with `spans` by character offsets."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from dnlp.data.corpus import Example
from dnlp.data.files import json_line
from dnlp.data.readers.settings import Settings
from dnlp.errors import UserError


def read_records(
    lines: Iterable[str], source: str, convert: Callable[[Any], Any], first: int = 1
) -> Iterator[tuple[int, Any]]:
    """Each value's line, and what `convert` makes of it. Its complaints get that line too."""
    for number, line in enumerate(lines, first):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if "\\ud" in line.lower():
                json_line(record).encode()  # An escape may be half of a surrogate pair.
            yield number, convert(record)
        except UnicodeEncodeError as error:
            raise UserError(f"{source}:{number}: a \\u escape is only half a character.") from error
        except json.JSONDecodeError as error:
            raise UserError(
                f"{source}:{number}: not JSON ({error.msg}). Put one whole object on each line."
            ) from error
        except UserError as error:
            raise UserError(f"{source}:{number}: {error}.") from error


def parse(lines: list[str], source: str, settings: Settings) -> list[Example]:
    places = settings.places("tokens", "tags")
    examples = []
    convert = partial(_example, places=places, settings=settings)
    for number, example in read_records(lines, source, convert, settings.first):
        example.lines = [number] * len(example.tokens)
        examples.append(example)
    return examples


def _example(record: Any, places: dict[str, int | str], settings: Settings) -> Example:
    if not isinstance(record, dict):
        raise UserError('expected an object such as {"tokens": [...], "tags": [...]}')
    words, tags, text = places["word"], places.get("tag"), record.get("text")
    if words in record and (tags is None or tags in record):
        example = Example(_strings(record, words))
        if tags is not None:
            example.tags = _strings(record, tags)
            if len(example.tags) != len(example.tokens):
                raise UserError(f"{len(example.tokens)} tokens but {len(example.tags)} tags")
        if isinstance(text, str) and (starts := _find_tokens(example.tokens, text)):
            example.text, example.starts = text, starts
    elif isinstance(text, str) and (tags is None or "spans" in record):
        example = settings.tokenizer(text)
        if tags is not None:
            _apply_spans(example, text, _spans(record["spans"], text))
    else:
        wanted = (
            f"'{words}' and '{tags}', or 'text' and 'spans'" if tags else f"'{words}' or 'text'"
        )
        raise UserError(
            f"expected {wanted}, but found {list(record)}. "
            "To use other fields, set data.columns or --columns to '{word:NAME,tag:NAME}'"
        )
    example.extra = record
    return example


def _strings(record: dict, key: int | str) -> list[str]:
    values = record[key]
    if not isinstance(values, list) or not all(isinstance(v, str) and v.strip() for v in values):
        raise UserError(f"'{key}' must be a list of strings, not numbers or blanks")
    return values


def _find_tokens(tokens: list[str], text: str) -> list[int] | None:
    """Where the tokens start in the text, if they are all there."""
    starts, position = [], 0
    for token in tokens:
        if (start := text.find(token, position)) < 0:
            return None
        starts.append(start)
        position = start + len(token)
    return starts


def _spans(spans: Any, text: str) -> list[tuple[int, int, str]]:
    if not isinstance(spans, list):
        raise UserError("'spans' must be a list")
    found = []
    for span in spans:
        match span:
            case {"start": int(start), "end": int(end), "label": str(label)} if label.strip():
                if not (0 <= start < end <= len(text) and text[start:end].strip()):
                    raise UserError(f"the span {start}-{end} is blank or outside the text")
                if span.get("text", text[start:end]) != text[start:end]:
                    raise UserError(f"{start}-{end} is {text[start:end]!r}, not {span['text']!r}")
                found.append((start, end, label.strip()))
            case _:
                raise UserError(f"a span needs integers 'start' and 'end' and a 'label': {span}")
    found.sort()
    for before, after in pairwise(found):
        if after[0] < before[1]:
            raise UserError(f"the spans {before} and {after} overlap; a tagger needs flat spans")
    return found


def _apply_spans(example: Example, text: str, spans: list[tuple[int, int, str]]) -> None:
    """Tag the tokens in IOB2. Spans win over the tokeniser where the two disagree."""
    tokens = example.tokens
    example.starts = starts = list(example.starts)
    sentence_starts = [starts[token] for token in example.breaks]
    for cut in (edge for span in spans for edge in span[:2]):
        i = bisect_left(starts, cut) - 1
        if i >= 0 and cut < (end := starts[i] + len(tokens[i])):
            tokens[i : i + 1] = text[starts[i] : cut], text[cut:end]
            starts.insert(i + 1, cut)
    example.tags = tags = ["O"] * len(tokens)
    for start, end, label in spans:
        first, stop = bisect_left(starts, start), bisect_left(starts, end)
        tags[first:stop] = [f"B-{label}"] + [f"I-{label}"] * (stop - first - 1)
    breaks = (bisect_left(starts, start) for start in sentence_starts)
    example.breaks = [token for token in breaks if tags[token][0] != "I"]
