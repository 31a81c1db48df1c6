"""Choosing a format when the user names none."""

import logging
import re

from dnlp.data.documents import tables
from dnlp.data.documents.base import Settings
from dnlp.data.documents.lines import MARK
from dnlp.data.files import STDIN, name_of, suffix
from dnlp.errors import UserError

log = logging.getLogger(__name__)

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".trees": "trees"}
_BY_SUFFIX |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
_STARTS = {  # Of nearly every line.
    "fasttext": rf"(.*\s)?{MARK}",
    "jsonl": r'\{\s*".*\}$',
    "trees": r"\(\d \(?\S.*\)$",
    "trec": r"(ABBR|DESC|ENTY|HUM|LOC|NUM):[a-z]+ ",
}


def guess_format(head: list[str], source: str, settings: Settings) -> str:
    if suffix(source) in _BY_SUFFIX:
        return _BY_SUFFIX[suffix(source)]
    format = _by_content([line.strip() for line in head[:200] if line.strip()], source, settings)
    if format != "text" and not settings.labelled:
        log.info(f"Reading {source} as {format}, going by its content.")
    return format


def _by_content(lines: list[str], source: str, settings: Settings) -> str:
    def mostly(pattern: str) -> bool:
        return sum(bool(re.match(pattern, line)) for line in lines) > 0.8 * len(lines)

    if format := next((name for name, start in _STARTS.items() if mostly(start)), None):
        return format
    is_table = any(x is not None for x in (settings.text, settings.label, settings.separator))
    if is_table or tables.has_heading(lines, settings):
        return "tsv"
    classes = "|".join(map(re.escape, settings.classes))
    if settings.labelled:
        if mostly(r"[-+]?\d+( |\t[^\t]*$|$)") or (classes and mostly(rf"({classes})( |$)")):
            return "label_first"
        if not lines or mostly(".*\t"):
            return "tsv"
        raise UserError(
            f"{source}: cannot tell where the labels are. Name the format, such as csv or "
            "label_first, with data.format= when training and --input-format otherwise."
        )
    if len(lines) >= 3 and classes:
        has_labels = all(line.split()[0] in settings.classes for line in lines)
        is_plain = suffix(source) == ".txt" or source == name_of(STDIN)
        if has_labels and (settings.remembered.get("format") == "label_first" or not is_plain):
            return "label_first"
        if has_labels or mostly(rf'"?({classes})"?[,;\t]|.*[,;\t]"?({classes})"?$'):
            raise UserError(
                f"{source}: its lines may hold labels, or be raw text. "
                "Say which with --input-format label_first, csv, tsv or text."
            )
    return "text"
