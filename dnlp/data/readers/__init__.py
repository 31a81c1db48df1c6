"""Files to corpora. Each format has a module here."""

from pathlib import Path

from dnlp.data.corpus import Corpus
from dnlp.data.files import name_of, without_collecting
from dnlp.data.readers import columns, conllu, jsonl, text, trees
from dnlp.data.readers.guess import guess_for_spacing, guess_format
from dnlp.data.readers.settings import Columns, Settings
from dnlp.errors import UserError, suggest

__all__ = ["FORMATS", "Columns", "Settings", "guess_for_spacing", "guess_format", "parse"]

FORMATS = {"columns": columns, "conllu": conllu, "jsonl": jsonl, "text": text, "trees": trees}


@without_collecting()
def parse(lines: list[str], path: str | Path, format: str, settings: Settings) -> Corpus:
    if format not in FORMATS:
        raise UserError(f"Unknown format '{format}'. {suggest(format, FORMATS)}")
    source = name_of(path)
    corpus = Corpus(FORMATS[format].parse(lines, source, settings), source, format, lines)
    if settings.labelled and not corpus.offsets[-1]:
        raise UserError(f"{source}: there are no sentences in this file.")
    return corpus
