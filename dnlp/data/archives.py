"""The data files in a folder, or in a zip or tar archive."""

import contextlib
import logging
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from dnlp.errors import UserError

log = logging.getLogger(__name__)

_IS_HIDDEN = re.compile(r"(?i)\..*|__macosx|desktop\.ini|thumbs\.db").fullmatch
# In lower case, `license` may well be a class.
_IS_NOTE = re.compile(r"((?i:readme)|LICEN[CS]E|COPYING)(\.\w+)?|.*\.README.*").fullmatch


def _is_data(relative: PurePath) -> bool:
    return not (any(map(_IS_HIDDEN, relative.parts)) or _IS_NOTE(relative.name))


def data_files(folder: Path) -> list[Path]:
    """All under a folder except for its licence, notes and hidden files."""
    found = []
    for path in sorted(folder.glob("*")):
        if not _IS_HIDDEN(path.name):
            found += data_files(path) if path.is_dir() else [path] * (not _IS_NOTE(path.name))
    return found


def is_archive(path: str | Path) -> bool:
    return str(path).lower().endswith((".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"))


def loose_files(folder: Path) -> list[Path]:
    """Archives are left out, since they often lie beside what was unpacked from them."""
    paths = data_files(folder)
    loose, packed = [x for x in paths if not is_archive(x)], list(filter(is_archive, paths))
    if loose and packed:
        log.info(f"{folder}: left out {len(packed)} archive(s), as {packed[0].name}.")
    return loose


@contextlib.contextmanager
def opened(archive: Path) -> Iterator[Iterator[tuple[PurePosixPath, IO[bytes]]]]:
    """The name and the content of each data file. Nothing is written to disk."""
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                names = sorted(x for x in zipped.namelist() if not x.endswith("/"))
                yield ((path, zipped.open(x)) for x in names if _is_data(path := PurePosixPath(x)))
        else:
            with tarfile.open(archive) as tarred:
                files = ((PurePosixPath(x.name), tarred.extractfile(x)) for x in tarred)
                yield ((path, stream) for path, stream in files if stream and _is_data(path))
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise UserError(f"{archive}: cannot be unpacked ({cause}). Is it cut off?") from error
