"""Named data sets: `named:conll2000/train.txt` is that file under `$DNLP_DATA`."""

import hashlib
import io
import logging
import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from platformdirs import user_cache_path

from dnlp.data import archives
from dnlp.data.files import replacing
from dnlp.data.sources import DOWNLOADS, FOLDERS, LICENSED, PARTS, Download
from dnlp.errors import MissingData, UserError

log = logging.getLogger(__name__)

PREFIX = "named:"
_LICENCES = ("licence", "license", "copying")
SAMPLE = Path(__file__).parent / "sample"


def data_root() -> Path:
    return Path(os.environ.get("DNLP_DATA") or user_cache_path("dnlp") / "data").expanduser()


def pin(reference: str | Path, folder: str | None = None) -> str:
    """A reference that means the same from any working directory.

    A bare name that is no file here may be a named file in `folder`.
    """
    if str(reference).startswith(PREFIX):
        return str(reference)
    path, name = Path(reference).expanduser(), f"{folder}/{reference}"
    is_bare = folder and not path.exists() and path.name == str(reference)
    if is_bare and (name in DOWNLOADS or (data_root() / name).exists()):
        return PREFIX + name
    return os.path.abspath(path)  # noqa: PTH100 - resolving a link could lose the file's suffix.


def locate(reference: str | Path) -> Path:
    """The file behind a path or a `named:` reference, downloaded and unpacked if need be."""
    if not str(reference).startswith(PREFIX):
        return Path(reference).expanduser()
    name = str(reference).removeprefix(PREFIX)
    data_set, wanted = name.partition("/")[0], _place(name)
    if name in FOLDERS:
        _fill(wanted, FOLDERS[name])
    if not (found := _find(wanted)) and name in DOWNLOADS:
        _download(DOWNLOADS[name], wanted.parent)
        found = _find(wanted)
    if not found:
        advice = LICENSED.get(data_set, "Put it in {folder}")
        advice = advice.format(folder=wanted.parent, name=wanted.parent.name.upper())
        raise MissingData(f"{name} is missing. {advice}, or point DNLP_DATA at another root.")
    return found


def _fill(folder: Path, downloads: tuple[Download, ...]) -> None:
    """Fetch what is missing, unless the folder holds the set in another form."""
    by_name = {PurePosixPath(download.url).name: download for download in downloads}
    present = {path.name for path in archives.data_files(folder)}
    for name in sorted(by_name.keys() - present) if present <= by_name.keys() else ():
        _download(by_name[name], folder)


def _place(name: str) -> Path:
    data_set, _, inner = name.partition("/")
    return SAMPLE / inner if data_set == "sample" else data_root() / name


def is_available(reference: str) -> bool:
    """Whether a `named:` file is here, or can be downloaded."""
    name = reference.removeprefix(PREFIX)
    return name in DOWNLOADS or name in FOLDERS or _find(_place(name)) is not None


def subset_in_place_of(reference: str) -> str | None:
    """`named:a/b.subset.txt`, if that is here and `named:a/b.txt` is not."""
    name = reference.removeprefix(PREFIX)
    subset = name.removesuffix(".txt") + ".subset.txt"
    if name == reference or name not in DOWNLOADS or _find(_place(name)):
        return None
    return PREFIX + subset if _find(_place(subset)) else None


def locate_all(reference: str | Path) -> list[Path]:
    """A file, or all the files under a folder except for its licence, notes and hidden files."""
    if not (root := locate(reference)).is_dir():
        return [root]
    paths = [x for x in archives.data_files(root) if x.stem.lower() not in _LICENCES]
    if not paths:
        raise UserError(f"{root}: there are no files in this folder.")
    return paths


def _find(wanted: Path) -> Path | None:
    """A name with `*` stands for all the files that match it, joined. So does one in `PARTS`."""
    for path in wanted, wanted.with_name(f"{wanted.name}.gz"):
        if path.exists():
            return path
    patterns = PARTS.get(f"{wanted.parent.name}/{wanted.name}", (wanted.name,))
    is_many = "*" in wanted.name or wanted.name not in patterns
    if is_many and (loose := sorted(x for own in patterns for x in wanted.parent.rglob(own))):
        return _joined(wanted, loose, (io.BytesIO(path.read_bytes()) for path in loose))
    for archive in sorted(wanted.parent.glob("*")):
        if archives.is_archive(archive):
            with archives.opened(archive) as members:
                parts = (stream for name, stream in members if any(map(name.match, patterns)))
                if copy := _joined(wanted, [archive], islice(parts, None if is_many else 1)):
                    return copy
    return None


def _joined(wanted: Path, sources: list[Path], parts: Iterator[IO[bytes]]) -> Path | None:
    """The parts as one file in the cache, since the data root may be read-only."""
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in sources]
    version = hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
    # Only our own name for an archive's member is ever written.
    copy = user_cache_path("dnlp") / "unpacked" / version / wanted.name.replace("*", "all")
    if not copy.exists():
        if (first := next(parts, None)) is None:
            return None
        copy.parent.mkdir(parents=True, exist_ok=True)
        with replacing(copy) as out:
            shutil.copyfileobj(first, out)
            for part in parts:
                out.write(b"\n" + part.read())
    return copy


def _download(download: Download, folder: Path) -> None:
    import pooch  # Slow to import, and seldom needed.

    name = PurePosixPath(download.url).name
    log.info(f"Downloading {download.url} to {folder}")
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(download.url, f"sha256:{download.sha256}", name, folder)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
        raise MissingData(
            f"Could not download {download.url} ({cause}). Try again, or put {name} in {folder}."
        ) from error
