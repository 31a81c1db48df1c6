"""A confusion matrix, as a picture and as a table."""

import io
from collections import Counter
from collections.abc import Mapping

Confusion = Mapping[str, Mapping[str, int]]  # Counts by gold label, and then by predicted label.
_MOST_CLASSES, _LONGEST_NAME = 50, 24
_CELL, _FONT = 44, 12  # Pixels.


def _grid(confusion: Confusion) -> tuple[list[str], list[list[int]]]:
    """Of the commonest classes, with numbered names."""
    sizes = Counter({label: sum(row.values()) for label, row in confusion.items()})
    kept = dict(sizes.most_common(_MOST_CLASSES))
    labels = [label for label in confusion if label in kept]
    names = [f"({i}) {' '.join(x.split())[:_LONGEST_NAME]}" for i, x in enumerate(labels, 1)]
    return names, [[confusion[gold].get(other, 0) for other in labels] for gold in labels]


def as_table(confusion: Confusion) -> str:
    names, counts = _grid(confusion)
    rows = [["gold \\ predicted", *(x.split()[0] for x in names)]]
    rows += [[name, *map(str, row)] for name, row in zip(names, counts, strict=True)]
    first, other = (
        max(len(x) for row in rows for x in row[part]) for part in (slice(1), slice(1, None))
    )
    return "\n".join(
        row[0].ljust(first) + "".join(x.rjust(other + 2) for x in row[1:]) for row in rows
    )


def as_png(confusion: Confusion) -> tuple[bytes, int, int]:
    """With its width and height. A cell is shaded by its share of its row."""
    from PIL import Image, ImageDraw, ImageFont

    (names, counts), font = _grid(confusion), ImageFont.load_default(_FONT)
    corner = "gold \\ predicted"
    left = _FONT + int(max(map(font.getlength, [corner, *names])))
    image = Image.new("RGB", (left + _CELL * len(names), _CELL * (len(names) + 1)), "white")
    draw = ImageDraw.Draw(image)
    for i, name in enumerate([corner, *names]):
        draw.text((_FONT / 2, _CELL * (i + 0.5)), name, "black", font, "lm")
    for i, (name, row) in enumerate(zip(names, counts, strict=True)):
        draw.text((left + _CELL * (i + 0.5), _CELL / 2), name.split()[0], "black", font, "mm")
        for j, count in enumerate(row):
            x, y, share = left + _CELL * j, _CELL * (i + 1), count / max(1, sum(row))
            shade = tuple(round(255 - share * (255 - dark)) for dark in (8, 64, 129))
            draw.rectangle((x, y, x + _CELL, y + _CELL), shade)
            if count:
                ink = "white" if share > 0.5 else "black"
                draw.text((x + _CELL / 2, y + _CELL / 2), str(count), ink, font, "mm")
    image.save(stream := io.BytesIO(), "PNG", compress_level=1)
    return stream.getvalue(), *image.size
