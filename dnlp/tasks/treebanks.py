"""The input of parsers: treebanks, whose leaves are a tagging task, or whatever a tagger reads."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from dnlp.data import archives, readers
from dnlp.data.corpus import Corpus, Example
from dnlp.data.files import line_blocks, read_lines, suffix
from dnlp.data.named import locate_all
from dnlp.data.readers.trees import COMMENTS
from dnlp.errors import UserError
from dnlp.tasks.tagging import TokenTagging

_STARTS_TREE = re.compile(r"\s*\([^\s()]*\s*(\(\s*[^\s()]*\s*)+(\s[^\s()]+\s*\)|$)|\s*\([A-Z]*\s*$")
_QUOTES = {"“": "``", "”": "''"}


class Leaves(TokenTagging):
    """Words and their parts of speech."""

    def __init__(self) -> None:
        super().__init__(unknown_tag=None)

    def _guess(
        self, lines: list[str], path: str | Path, labelled: bool, columns: readers.Columns
    ) -> str:
        head = " ".join(line for line in lines[:50] if not line.startswith(COMMENTS))
        if labelled or _STARTS_TREE.match(head.strip()[:1000]):
            return "trees"
        return super()._guess(lines, path, labelled, columns)

    def read_files(self, path: str | Path, labelled: bool, **settings: Any) -> Iterator[Corpus]:
        """One file, or each in a folder or an archive."""
        if labelled and (format := settings.get("format")) not in (None, "trees"):
            raise UserError(f"{path}: the format {format} has no trees. Use the format trees.")
        name = None
        for name, lines in _files(path, settings.pop("encoding", "utf-8")):
            if labelled and suffix(name) in (".jsonl", ".conll", ".conllu", ".csv"):
                raise UserError(f"{name}: a parser needs bracketed trees, as in data=wsj_trees.")
            yield self._parse(lines, name, labelled, **settings)
        if name is None:
            raise UserError(f"{path}: there are no files in it.")

    def in_its_own_quotes(self, corpus: Corpus) -> Corpus:
        """With double quotes as the Penn Treebank writes them, if the training data did so."""
        if "``" not in self.words or '"' in self.words or '"' not in corpus.words.types:
            return corpus

        def rewritten(example: Example) -> Example:
            turns = count()
            marks = (("“”"[next(turns) % 2] if x == '"' else x) for x in example.tokens)
            return replace(example, tokens=[_QUOTES.get(x, x) for x in marks])

        return replace(corpus, examples=list(map(rewritten, corpus.examples)))


def is_many(path: str | Path) -> bool:
    return Path(path).is_dir() or archives.is_archive(path)


def _files(path: str | Path, encoding: str) -> Iterator[tuple[str | Path, list[str]]]:
    if archives.is_archive(path):
        with archives.opened(Path(path)) as members:
            for name, stream in members:
                blocks = line_blocks(io.BytesIO(stream.read()), Path(path, name), encoding)
                yield Path(path, name), list(chain.from_iterable(blocks))
    else:
        for file in locate_all(path) if Path(path).is_dir() else [path]:
            yield file, read_lines(file, encoding)
