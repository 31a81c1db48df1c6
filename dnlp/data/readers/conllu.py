"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dnlp.data.corpus import Example
from dnlp.data.readers.settings import Settings
from dnlp.errors import UserError, suggest

FIELDS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_ID = re.compile(r"[0-9]+([-.][0-9]+)?")


def position(place: int | str) -> int:
    if isinstance(place, int) and -len(FIELDS) <= place < len(FIELDS):
        return place % len(FIELDS)
    if (name := str(place).lower()) not in FIELDS:
        raise UserError(f"CoNLL-U has no column '{place}'. {suggest(name, FIELDS)}")
    return FIELDS.index(name)


def _fields(line: str) -> list[str]:
    return [field.strip(" ") for field in line.strip(" \t").split("\t")]


@dataclass(frozen=True)
class _Others(Mapping[str, list[str]]):
    """A sentence's columns other than its tags, cut from the lines only if a feature needs one."""

    lines: list[str]
    rows: list[int]
    places: dict[str, int]

    def __getitem__(self, name: str) -> list[str]:
        return [_fields(self.lines[row])[self.places[name]] for row in self.rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


def parse(lines: list[str], source: str, settings: Settings) -> list[Example]:
    places = {name: position(place) for name, place in settings.places("form", "upos").items()}
    sentences: list[tuple[int, dict[int, list[str]]]] = []
    document, ended = 0, True
    for number, line in enumerate(lines, settings.first):
        if not line.strip() or line.lstrip().startswith("#"):
            document += bool(sentences) and line.startswith("# newdoc")
            ended = ended or not line.strip()
            continue
        fields = _fields(line)
        if len(fields) != len(FIELDS) or "" in fields or not _ID.fullmatch(fields[0]):
            raise UserError(
                f"{source}:{number}: CoNLL-U needs an id and 9 more columns, parted by tabs, "
                f"with _ for an empty one. This line has {len(fields) - fields.count('')} in all."
            )
        if fields[0].isdigit():  # 1-2 is a multiword token and 3.1 an empty node.
            if ended or fields[0] == "1":
                sentences.append((document, {}))
            sentences[-1][1][number], ended = fields, False

    examples = []
    others = {name: place for place, name in enumerate(FIELDS)} | places
    others = {name: place for name, place in others.items() if place != places.get("tag")}
    for document, rows in sentences:
        words = [row[places["word"]] for row in rows.values()]
        tags = [row[places["tag"]] for row in rows.values()] if "tag" in places else None
        extra = _Others(lines, [number - settings.first for number in rows], others)
        examples.append(Example(words, tags, list(rows), document, extra=extra))
    return examples


def with_tags(lines: Sequence[str], tags: Mapping[int, str], column: int | None) -> Iterator[str]:
    """The file again with `column` replaced, or else with `Tag=` set under MISC."""
    for number, line in enumerate(lines, 1):
        if number in tags:
            fields = _fields(line)
            if column is None:
                kept = [x for x in fields[-1].split("|") if x != "_" and not x.startswith("Tag=")]
                fields[-1] = "|".join([*kept, f"Tag={tags[number]}"])
            else:
                fields[column] = tags[number]
            line = "\t".join(fields)
        yield line
