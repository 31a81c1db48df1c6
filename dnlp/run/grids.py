"""Scores by label, confusion matrices and transitions, as plain text and as pictures."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dnlp.data.files import escaped
from dnlp.tasks.base import rounded

Confusion = Mapping[str, Mapping[str, int]]  # Counts by gold label, and then by predicted label.
_MOST_CLASSES, _MOST_WITH_NUMBERS, _LONGEST_NAME = 50, 20, 24
_CELL, _SMALL_CELL, _FONT = 40, 16, 12  # Pixels.
_BLUE, _RED, _GREY = (8, 64, 129), (165, 15, 21), (200, 200, 200)


class Picture(NamedTuple):
    png: bytes
    width: int
    height: int


def _short(label: str) -> str:
    return escaped(" ".join(label.split()))[:_LONGEST_NAME]


def _grid(confusion: Confusion) -> tuple[list[str], np.ndarray]:
    """Of the commonest classes. Their names are numbered, since the font lacks many scripts."""
    sizes = Counter({label: sum(row.values()) for label, row in confusion.items()})
    kept = dict(sizes.most_common(_MOST_CLASSES))
    labels = [label for label in confusion if label in kept]
    counts = np.array([[confusion[gold].get(other, 0) for other in labels] for gold in labels])
    return [f"({i}) {_short(x)}" for i, x in enumerate(labels, 1)], counts


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        name.ljust(first) + "".join(x.rjust(n + 2) for x, n in zip(cells, others, strict=True))
        for name, *cells in rows
    )


def scores_table(by_label: Mapping[str, Mapping[str, Any]]) -> str:
    names = list(next(iter(by_label.values())))
    rows = [[_short(label), *(rounded(x, own) for x in names)] for label, own in by_label.items()]
    return _aligned([["label", *names], *rows])


def confusion_table(confusion: Confusion) -> str:
    names, counts = _grid(confusion)
    rows = [[name, *map(str, row)] for name, row in zip(names, counts.tolist(), strict=True)]
    return _aligned([["gold \\ predicted", *(x.split()[0] for x in names)], *rows])


def confusion_picture(confusion: Confusion) -> Picture:
    """A cell is shaded by its share of its row."""
    names, counts = _grid(confusion)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    cells = [[str(count or "") for count in row] for row in counts.tolist()]
    return _heat_map("gold \\ predicted", names, names, shares, cells)


def transitions_picture(transitions: Mapping[str, Mapping[str, float]]) -> Picture:
    """Blue is above the median, red is below it, and grey is forbidden."""
    sources = [*list(transitions)[:-1][: 2 * _MOST_CLASSES], "<s>"]
    targets = [*sources[:-1], "</s>"]
    scores = np.array([[transitions[a].get(b, np.nan) for b in targets] for a in sources])
    centred = scores - np.nanmedian(scores)
    shades = centred / max(np.nanmax(np.abs(centred)), 1e-9)
    cells = [["" if np.isnan(x) else f"{x:.2f}" for x in row] for row in scores.tolist()]
    rows, columns = (list(map(_short, names)) for names in (sources, targets))
    return _heat_map("from \\ to", rows, columns, shades, cells)


def _heat_map(
    corner: str, rows: list[str], columns: list[str], shades: np.ndarray, cells: list[list[str]]
) -> Picture:
    """`shades` are from -1 to 1, or NaN."""
    from PIL import Image, ImageDraw, ImageFont

    font, has_numbers = ImageFont.load_default(_FONT), len(rows) <= _MOST_WITH_NUMBERS
    cell = _CELL if has_numbers else _SMALL_CELL

    def strip(names: list[str], *others: str) -> Image.Image:
        width = _FONT + int(max(map(font.getlength, [*names, *others])))
        draw = ImageDraw.Draw(image := Image.new("RGB", (width, cell * len(names)), "white"))
        for i, name in enumerate(names):
            draw.text((_FONT / 2, cell * (i + 0.5)), name, "black", font, "lm")
        return image

    side, top = strip(rows, corner), strip(columns).rotate(90, expand=True)
    depth = shades[..., None]
    colours = 255 - np.abs(depth) * (255 - np.where(depth > 0, _BLUE, _RED))
    squares = Image.fromarray(np.where(np.isnan(depth), _GREY, colours).astype(np.uint8))
    image = Image.new("RGB", (side.width + top.width, top.height + side.height), "white")
    image.paste(side, (0, top.height))
    image.paste(top, (side.width, 0))
    image.paste(
        squares.resize((top.width, side.height), Image.Resampling.NEAREST), (side.width, top.height)
    )
    draw = ImageDraw.Draw(image)
    draw.text((_FONT / 2, top.height / 2), corner, "black", font, "lm")
    for (i, j), shade in np.ndenumerate(shades) if has_numbers else ():
        if cells[i][j]:
            centre = side.width + cell * (j + 0.5), top.height + cell * (i + 0.5)
            draw.text(centre, cells[i][j], "white" if abs(shade) > 0.5 else "black", font, "mm")
    return as_picture(image)


def as_picture(image: Any) -> Picture:
    """From one of Pillow's."""
    image.save(stream := io.BytesIO(), "PNG", compress_level=1)
    return Picture(stream.getvalue(), *image.size)
