"""A folder for each class with a file for each text, or a file for each class with a line each."""

import io
import logging
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, takewhile
from pathlib import Path

from dnlp.data import archives
from dnlp.data.documents.base import Documents, Settings
from dnlp.data.files import line_blocks, read_lines, suffix
from dnlp.errors import UserError

log = logging.getLogger(__name__)

Files = dict[tuple[str, ...], Callable[[], list[str]]]  # By the parts of each path: its lines.
_SPLITS = {"train", "training", "dev", "val", "valid", "validation", "test", "testing"}
_FILES_AT_ONCE = 256


def _list_files(root: Path, encoding: str) -> Files:
    if root.is_dir():
        if (loose := archives.loose_files(root)) or len(paths := archives.data_files(root)) != 1:
            return {x.relative_to(root).parts: partial(read_lines, x, encoding) for x in loose}
        root = paths[0]

    def lines(content: bytes, name: Path) -> list[str]:
        return list(chain.from_iterable(line_blocks(io.BytesIO(content), name, encoding)))

    with archives.opened(root) as members:
        files = {name.parts: partial(lines, stream.read(), root / name) for name, stream in members}
    return dict(sorted(files.items()))


def _depth(files: Files, settings: Settings) -> int:
    """How many folders wrap the classes."""
    depth = 0
    while len(folders := {path[depth] for path in files if len(path) > depth + 1}) == 1:
        if folders <= set(settings.classes):
            break
        depth += 1
    return depth


def _class_names(files: list[str]) -> list[str]:
    """What differs between the names: `pos` from `reviews.pos` or from `pos.txt`."""
    parts = [name.removesuffix(".gz").removesuffix(".txt").split(".") for name in files]
    if len(parts) == 1:
        return parts[0][-1:]

    def shared(step: int) -> int:
        columns = zip(*(x[::step] for x in parts), strict=False)
        return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))

    head, tail = shared(1), shared(-1)
    return [".".join(x[head : len(x) - tail] or x) for x in parts]


def read(root: Path, format: str | None, settings: Settings) -> Iterator[Documents]:
    if not (files := _list_files(root, settings.encoding)):
        raise UserError(f"{root}: there are no files in it.")
    depth = _depth(files, settings)
    nested = {path: x for path, x in files.items() if len(path) > depth + 1}
    flat = {path: x for path, x in files.items() if len(path) == depth + 1}
    names = _class_names([path[-1] for path in flat]) if flat else []
    are_classes = settings.labelled or (
        settings.remembered.get("format") == "files" and set(names) <= set(settings.classes)
    )
    if format == "files" or (not format and not nested and are_classes):
        yield from _by_file(root, flat, names, settings.keep_blank or not settings.labelled)
    elif not settings.labelled:
        yield from _by_folder(files, None)
    else:
        if not nested:
            raise UserError(f"{root}: there must be a folder for each class in it.")
        if splits := sorted({path[depth].lower() for path in nested} & _SPLITS)[1:]:
            raise UserError(
                f"{root}: '{splits[-1]}' is a split and not a class. Give each split's own folder, "
                "unpacked, as data.train or data.test."
            )
        if others := [path for path in files if path not in nested]:
            log.info(f"{root}: left out {len(others)} file(s) of no class, as {others[0][-1]}.")
        yield from _by_folder(nested, depth)


def _by_folder(files: Files, depth: int | None) -> Iterator[Documents]:
    paths = list(files)
    for start in range(0, len(paths), _FILES_AT_ONCE):
        part = paths[start : start + _FILES_AT_ONCE]
        labels = None if depth is None else [path[depth] for path in part]
        texts = ["\n".join(files[path]()) for path in part]
        yield Documents(texts, labels, ["/".join(path) for path in part], format="folders")


def _by_file(root: Path, files: Files, names: list[str], keep_blank: bool) -> Iterator[Documents]:
    tables = [x[-1] for x in files if suffix(x[-1]) in (".csv", ".tsv", ".jsonl")]
    if tables or len(_SPLITS.intersection(names)) > 1 or not files:
        mend = f"Name one file in it, as in {root / next(iter(tables), 'train.txt')}."
        mend = mend if root.is_dir() else "Unpack it, and name one file."
        raise UserError(f"{root}: this is not a file of lines for each class. {mend}")
    log.info(f"{root}: each file is read as a group of texts, with one on each line.")
    for (path, read_file), name in zip(files.items(), names, strict=True):
        lines = read_file()
        rows = [i for i, line in enumerate(lines) if keep_blank or line.strip()]
        places = [f"{'/'.join(path)}:{i + 1}" for i in rows]
        yield Documents([lines[i] for i in rows], [name] * len(rows), places, format="files")
