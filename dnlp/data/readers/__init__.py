"""Files to corpora. Each format has a module here."""

from pathlib import Path

from dnlp.data.corpus import Corpus
from dnlp.data.files import STDIN, read_lines, suffix
from dnlp.data.readers import columns, conllu, jsonl, text
from dnlp.data.readers.settings import Columns, Settings
from dnlp.errors import UserError, suggest

__all__ = ["FORMATS", "Columns", "Settings", "format_by_name", "parse", "read"]

FORMATS = {"columns": columns, "conllu": conllu, "jsonl": jsonl, "text": text}
_BY_SUFFIX = {".conllu": "conllu", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_BY_SUFFIX |= dict.fromkeys([".conll", ".iob", ".iob2", ".bio", ".bioes", ".tsv"], "columns")


def format_by_name(path: str | Path) -> str | None:
    return _BY_SUFFIX.get(suffix(path))


def parse(lines: list[str], path: str | Path, format: str, settings: Settings) -> Corpus:
    if format not in FORMATS:
        raise UserError(f"Unknown format '{format}'. {suggest(format, FORMATS)}")
    source = "<stdin>" if path == STDIN else str(path)
    corpus = Corpus(FORMATS[format].parse(lines, source, settings), source, format, lines)
    if settings.labelled and not corpus.offsets[-1]:
        raise UserError(f"{source}: there are no sentences in this file.")
    return corpus


def read(
    path: str | Path,
    format: str | None = None,
    columns: Columns = None,
    encoding: str = "utf-8",
) -> Corpus:
    """Read a tagged file. The format goes by the file's name, and is otherwise `columns`."""
    format = format or format_by_name(path) or "columns"
    return parse(read_lines(path, encoding), path, format, Settings(columns))
