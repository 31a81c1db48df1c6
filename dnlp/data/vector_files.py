"""Files of word vectors: GloVe text, and word2vec text and binary."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from dnlp.data.files import open_bytes, suffix
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError

Format = Literal["word2vec", "binary", "glove"]
_ROWS_AT_ONCE = 4096
_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)\s*")
_DECIMAL = re.compile(rb"[-+]?\d*\.\d+(e[-+]?\d+)?")


def read(path: str | Path) -> tuple[list[str], np.ndarray]:
    """Read a file, which is binary if its name ends in `.bin` or `.bin.gz`.

    Of a word that occurs twice, the first vector is kept.
    """
    with open_bytes(path) as stream:
        content = stream.read().removeprefix(codecs.BOM_UTF8)
    words, matrix = (_parse_binary if suffix(path) == ".bin" else _parse_text)(content, path)
    if not (finite := np.isfinite(matrix).all(1)).all():
        word = words[finite.argmin()].decode(errors="replace")
        raise UserError(f"{path}: the vector of '{word}' is not finite.")
    # word2vec cuts long words short, sometimes in the middle of a character.
    decoded = [word.decode(errors="replace") for word in words]
    foreign = [word for word in decoded if not word.isascii()]
    if len(broken := [word for word in foreign if "\ufffd" in word]) > max(1, len(foreign) / 2):
        raise UserError(f"{path}: words such as '{broken[0]}' are not UTF-8. Convert the file.")
    rows: dict[str, int] = {}
    for row, word in enumerate(map(normalize, decoded)):
        rows.setdefault(word, row)
    return list(rows), matrix if len(rows) == len(words) else matrix[list(rows.values())]


def as_text(matrix: np.ndarray, separator: str = " ", digits: int = 9) -> Iterator[str]:
    """A line for each row. Nine digits give back any float32 exactly."""
    template = separator.join([f"%.{digits}g"] * matrix.shape[1])
    return (template % tuple(row.tolist()) for row in matrix)


def as_bytes(words: list[str], matrix: np.ndarray, format: Format) -> Iterator[bytes]:
    """A file's content, in parts. No word may hold a space."""
    if format != "glove":
        yield f"{len(words)} {matrix.shape[1]}\n".encode()
    for start in range(0, len(words), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        is_binary, table = format == "binary", matrix[part].astype("<f4")
        rows = map(np.ndarray.tobytes, table) if is_binary else map(str.encode, as_text(table))
        yield b"".join(
            map(b"%b %b\n".__mod__, zip(map(str.encode, words[part]), rows, strict=True))
        )


def _parse_binary(content: bytes, path: str | Path) -> tuple[list[bytes], np.ndarray]:
    position = content.find(b"\n") + 1
    if not (header := _HEADER.fullmatch(content[:position])):
        raise UserError(f"{path}:1: a .bin file must be word2vec's, which starts with two counts.")
    count, dim = map(int, header.groups())
    cut_off = UserError(f"{path}: does not hold the {count:,} vectors it declares. Is it cut off?")
    if not 0 < count * dim * 4 < len(content):
        raise cut_off
    words, matrix = [], np.empty((count, dim), np.float32)
    for row in matrix:
        space = content.find(b" ", position)
        if space < 0 or space + 1 + row.nbytes > len(content):
            raise cut_off
        words.append(content[position:space].lstrip(b"\n"))
        row[:] = np.frombuffer(content, "<f4", dim, space + 1)
        position = space + 1 + row.nbytes
    if content[position:].strip():
        raise UserError(f"{path}: holds more than {count:,} binary vectors. Is it text?")
    return words, matrix


def _parse_text(content: bytes, path: str | Path) -> tuple[list[bytes], np.ndarray]:
    lines = {n: line for n, line in enumerate(content.splitlines(), 1) if line.strip()}
    if not lines:
        raise UserError(f"{path}: there are no vectors in this file.")
    if header := _HEADER.fullmatch(lines[min(lines)]):
        del lines[min(lines)]
        count, dim = map(int, header.groups())
    else:
        widths = Counter(len(line.split()) - 1 for line in islice(lines.values(), 100))
        count, dim = len(lines), widths.most_common(1)[0][0]
    words: list[bytes] = []
    number = 1

    def numbers() -> Iterator[bytes]:
        nonlocal number
        for number in lines:
            line = lines[number].strip()
            word, _, rest = line.partition(b" ")
            if line.count(b" ") != dim or b"  " in line or b"\t" in line:
                # The last `dim` fields are the vector, so the word may hold spaces: `. . .`
                fields = line.split()
                word, rest = b" ".join(fields[:-dim]), b" ".join(fields[-dim:])
                if not word or (b" " in word and _DECIMAL.fullmatch(fields[-dim - 1])):
                    raise ValueError
            words.append(word)
            yield rest

    try:
        if not (dim and lines):
            raise ValueError
        matrix = np.loadtxt(numbers(), np.float32, comments=None, ndmin=2, encoding="latin-1")
    except ValueError as error:
        raise UserError(
            f"{path}:{number}: expected a word and {dim or 'its'} numbers. "
            "Is the file cut off? A binary file's name must end in .bin."
        ) from error
    if not header and sum(bool(_DECIMAL.fullmatch(x)) for x in words[:100]) > min(count, 100) / 2:
        raise UserError(f"{path}: expected a word before the numbers of each line.")
    if len(words) != count:
        raise UserError(
            f"{path}: declares {count:,} vectors but has {len(words):,}. Is it cut off?"
        )
    return words, matrix
