"""Opening users' files, and replacing ours atomically."""

import codecs
import contextlib
import gc
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

from dnlp.errors import UserError

STDIN = "-"
_BLOCK_BYTES = 2**19
_ENCODING_SETTING = "data.encoding= when training and --encoding otherwise"
_INFINITY = re.compile(r'("(?:[^"\\]|\\.)*+")|Infinity')  # Strings are passed over.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


@contextlib.contextmanager
def open_bytes(path: str | Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """Open a plain or gzipped file, or standard input."""
    try:
        if path == STDIN:
            yield sys.stdin.buffer
        else:
            path = Path(path).expanduser()
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
                yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path}: cut off, or not a gzip file ({error}).") from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from error


def line_blocks(
    stream: Any,
    source: str | Path,
    encoding: str = "utf-8",
    setting: str = _ENCODING_SETTING,
    cut_lines: bool = False,
) -> Iterator[list[str]]:
    """The lines of a stream, in runs of what has arrived.

    Only CR and LF end a line: `str.splitlines` would also cut at U+2028.

    Args:
        cut_lines: a line that fills a whole block is cut at a space, so that it is never held.
    """
    try:
        "".encode(encoding)  # Which refuses codecs that are not for text.
        decode = codecs.getincrementaldecoder(encoding)().decode
    except LookupError as error:
        raise UserError(f"Unknown encoding '{encoding}'. Try utf-8, cp1252 or utf-16.") from error
    done, is_last, is_pipe = 0, False, not stream.seekable()
    unfinished: list[str] = []
    while not is_last:
        content = stream.read1(_BLOCK_BYTES) if is_pipe else stream.read(_BLOCK_BYTES)
        is_last = not content if is_pipe else len(content) < _BLOCK_BYTES
        try:
            piece = decode(content, is_last)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = done + before.count(b"\n") + 1
            raise UserError(
                f"{source}:{line}: this is not {encoding} text. Name its encoding, such as cp1252 "
                f"or utf-16, with {setting}."
            ) from error
        if not (done or any(unfinished)):
            if "\0" in piece[:2]:
                raise UserError(
                    f"{source}:1: this is not {encoding} text. Is its encoding utf-16-le?"
                )
            if content.startswith(codecs.BOM_UTF8) and piece.startswith("ï»¿"):
                raise UserError(f"{source}:1: this is not {encoding} text. Its encoding is utf-8.")
            piece = piece.removeprefix("\ufeff")
        if cut_lines and len(content) == _BLOCK_BYTES and "\n" not in piece and "\r" not in piece:
            piece = "\n".join(piece.rsplit(" ", 1))
        unfinished.append(piece)
        if is_last or "\n" in piece or "\r" in piece:
            text = "".join(unfinished)
            cut = len(text if is_last else text.rstrip("\r"))  # An LF may be yet to come.
            # CR CR LF is what Python's csv module writes on Windows.
            ended = re.sub(r"\r(\r?\n)?", "\n", text[:cut]) if "\r" in text else text
            rest = (lines := ended.split("\n")).pop()
            lines += [rest] if is_last and rest else []
            done, unfinished = done + len(lines), [rest + text[cut:]]
            if lines:
                yield lines


def read_blocks(path: str | Path, *decoding: Any, **options: Any) -> Iterator[list[str]]:
    """`line_blocks` of a file."""
    with open_bytes(path) as stream:
        yield from line_blocks(stream, name_of(path), *decoding, **options)


def take_head(blocks: Iterator[list[str]], lines: int) -> list[str]:
    """The first blocks, joined, until they have this many lines."""
    head: list[str] = []
    while len(head) < lines and (block := next(blocks, [])):
        head += block
    return head


def read_lines(
    path: str | Path, encoding: str = "utf-8", setting: str = _ENCODING_SETTING
) -> list[str]:
    return list(chain.from_iterable(read_blocks(path, encoding, setting)))


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """Reading makes no cycles, and looking for them would take a third of a large file's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def name_of(path: str | Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def as_json(value: Any, **layout: Any) -> str:
    """JSON has no word for infinity, but its readers take 1e999 for that."""
    text = json.dumps(value, **layout)
    return _INFINITY.sub(lambda match: match[1] or "1e999", text) if "Infinity" in text else text


def escaped(text: str) -> str:
    """With tabs, line breaks and control codes spelled out."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)


def json_line(record: Any) -> str:
    """Readable in any script, and one line by any program's idea of a line."""
    line = as_json(record, ensure_ascii=False)
    return line if line.isascii() else line.translate(_LINE_BREAKS)


def suffix(path: str | Path) -> str:
    """The file's extension, under any `.gz`."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


def checksum(path: str | Path) -> str:
    """The SHA-256 of the content, which is the same whether or not the file is gzipped."""
    if Path(path).is_fifo():
        raise UserError(f"{path} is a pipe, but a run must be able to read its data again.")
    with open_bytes(path) as stream:
        return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()


@contextlib.contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """A file to write, so that a kill at any moment leaves either the old `path` or the new one."""
    # A folder, so that a library's own temporary files lie in it too.
    folder = path.with_name(f".{path.name}.{os.getpid()}.partial")
    folder.mkdir(exist_ok=True)
    try:
        (partial := folder / path.name).touch()
        mode = partial.stat().st_mode
        yield partial
        partial.chmod(mode)  # The library's file may be private.
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        shutil.rmtree(folder)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    with replacing_path(path) as partial, partial.open("wb") as stream:
        yield stream


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())


def check_new(path: Path) -> None:
    if path.exists():
        raise UserError(f"{path} already exists. Choose another name, or delete it.")
    if not path.parent.is_dir():
        raise UserError(f"{path.parent}: there is no such folder.")


def write_new(path: Path, parts: Iterable[bytes]) -> None:
    """Write a user's file, which must not exist yet. A name that ends in `.gz` is gzipped."""
    check_new(path)
    with replacing(path) as stream:
        is_zipped = path.suffix.lower() == ".gz"
        stream.writelines(gzip.compress(part, 1) if is_zipped else part for part in parts)
