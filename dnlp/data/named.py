"""Named data sets: `named:conll2000/train.txt` is that file under `$DNLP_DATA`."""

import hashlib
import io
import logging
import os
import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from platformdirs import user_cache_path

from dnlp.data.files import replacing
from dnlp.errors import UserError

log = logging.getLogger(__name__)

PREFIX = "named:"
_NOT_DATA = re.compile(
    r"\..*|__macosx|(readme|licen[cs]e|copying)(\.\w+)?|desktop\.ini|thumbs\.db", re.IGNORECASE
).fullmatch
SAMPLE = Path(__file__).parent / "sample"


class Download(NamedTuple):
    url: str  # Of the file, or of an archive that holds it.
    sha256: str


_CONLL2000 = "https://github.com/teropa/nlp/raw/master/resources/corpora/conll2000"
_EWT = "https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/r2.16"
_GLOVE = Download(
    "https://nlp.stanford.edu/data/glove.6B.zip",
    "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
)
DOWNLOADS = {
    "conll2000/train.txt": Download(
        f"{_CONLL2000}/train.txt",
        "82033cd7a72b209923a98007793e8f9de3abc1c8b79d646c50648eb949b87cea",
    ),
    "conll2000/test.txt": Download(
        f"{_CONLL2000}/test.txt",
        "73b7b1e565fa75a1e22fe52ecdf41b6624d6f59dacb591d44252bf4d692b1628",
    ),
    "ud-ewt/en_ewt-ud-train.conllu": Download(
        f"{_EWT}/en_ewt-ud-train.conllu",
        "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    ),
    "ud-ewt/en_ewt-ud-dev.conllu": Download(
        f"{_EWT}/en_ewt-ud-dev.conllu",
        "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    ),
    "ud-ewt/en_ewt-ud-test.conllu": Download(
        f"{_EWT}/en_ewt-ud-test.conllu",
        "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
    ),
    "wsj-sample/*.mrg": Download(
        "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/treebank.zip",
        "9da92d76c3666cfb6cddeaed0f7e86b344cce0f0928a286d439e555f19c37399",
    ),
    **{f"glove/glove.6B.{dim}d.txt": _GLOVE for dim in (50, 100, 200, 300)},
}
LICENSED = {
    "conll2003": "CoNLL-2003 needs the Reuters research agreement, which NIST provides. "
    "Put eng.train, eng.testa and eng.testb in {folder}",
    "cs287": "The course's files are cut from licensed corpora. "
    "Put those from data/ in https://github.com/CS287/{name} in {folder}",
    "gazetteers": "Lists of names have their own licences. Put them in {folder}",
}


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
    if not (found := _find(wanted)) and name in DOWNLOADS:
        _download(DOWNLOADS[name], wanted.parent)
        found = _find(wanted)
    if not found:
        advice = LICENSED.get(data_set, "Put it in {folder}")
        advice = advice.format(folder=wanted.parent, name=wanted.parent.name.upper())
        raise UserError(f"{name} is missing. {advice}, or point DNLP_DATA at another root.")
    return found


def _place(name: str) -> Path:
    data_set, _, inner = name.partition("/")
    return SAMPLE / inner if data_set == "sample" else data_root() / name


def is_available(reference: str) -> bool:
    """Whether a `named:` file is here, or can be downloaded."""
    name = reference.removeprefix(PREFIX)
    return name in DOWNLOADS or _find(_place(name)) is not None


def locate_all(reference: str | Path) -> list[Path]:
    """A file, or all the files under a folder except for its licence, notes and hidden files."""
    if not (root := locate(reference)).is_dir():
        return [root]
    paths = [
        path
        for path in sorted(root.rglob("*"))
        if path.is_file() and not any(map(_NOT_DATA, path.relative_to(root).parts))
    ]
    if not paths:
        raise UserError(f"{root}: there are no files in this folder.")
    return paths


def _find(wanted: Path) -> Path | None:
    """A name with `*` stands for all the files that match it, joined."""
    for path in wanted, wanted.with_name(f"{wanted.name}.gz"):
        if path.exists():
            return path
    if "*" in wanted.name and (loose := sorted(wanted.parent.rglob(wanted.name))):
        return _joined(wanted, loose, (io.BytesIO(path.read_bytes()) for path in loose))
    for archive in sorted(wanted.parent.glob("*")):
        if not archive.name.endswith((".zip", ".tar", ".tar.gz", ".tgz")):
            continue
        try:
            if copy := _joined(wanted, [archive], _members(archive, wanted.name)):
                return copy
        except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
            raise UserError(f"{archive}: cannot be unpacked ({error}). Is it cut off?") from error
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
            for part in parts if "*" in wanted.name else ():
                out.write(b"\n" + part.read())
    return copy


def _members(archive: Path, name: str) -> Iterator[IO[bytes]]:
    def is_wanted(member: str) -> bool:
        return PurePosixPath(member).match(name) and not PurePosixPath(member).match(".*")

    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            yield from map(zipped.open, filter(is_wanted, sorted(zipped.namelist())))
    else:
        with tarfile.open(archive) as tarred:
            yield from filter(None, (tarred.extractfile(x) for x in tarred if is_wanted(x.name)))


def _download(download: Download, folder: Path) -> None:
    import pooch  # Slow to import, and seldom needed.

    name = PurePosixPath(download.url).name
    log.info(f"Downloading {download.url} to {folder}")
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(download.url, f"sha256:{download.sha256}", name, folder)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
        raise UserError(
            f"Could not download {download.url} ({cause}). Try again, or put {name} in {folder}."
        ) from error
