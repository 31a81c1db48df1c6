"""Pictures of phrase-structure trees."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from dnlp.data.corpus import Example
from dnlp.data.files import escaped
from dnlp.tasks.evalb import as_scored

_FONT, _ROW, _GAP, _CLEAR, _LONGEST_WORD = 14, 36, 16, 10, 30  # Pixels, and characters.
_PLAIN, _WRONG, _WORD, _LINE = "black", "#c2181d", "#084081", "#999999"


class _Node(NamedTuple):
    text: str
    colour: str
    x: float
    level: int  # Above the words.
    first: int
    children: list["_Node"]


@cache
def _font() -> ImageFont.FreeTypeFont:
    # Pillow's own has no accents, Greek or Cyrillic.
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), _FONT)


def _nodes(tree: Example, other: Example, gold: Example, xs: list[float]) -> Iterator[_Node]:
    """Children first. What `other` lacks is marked."""
    assert tree.tags and other.tags and gold.tags
    unmatched = Counter(as_scored(other.brackets or (), gold.tags))
    tops = []
    for i, (word, tag, x) in enumerate(zip(tree.tokens, tree.tags, xs, strict=True)):
        yield (leaf := _Node(_short(word), _WORD, x, 0, i, []))
        tops.append(_Node(_short(tag), _PLAIN if tag == other.tags[i] else _WRONG, x, 1, i, [leaf]))
        yield tops[-1]
    for bracket in reversed(tree.brackets or []):
        first, last, label = bracket
        unmatched.subtract(scored := as_scored([bracket], gold.tags))
        colour = _WRONG if any(unmatched[x] < 0 for x in scored) else _PLAIN
        own = [i for i, top in enumerate(tops) if first <= top.first <= last]
        children = tops[own[0] : own[-1] + 1]
        x, level = (children[0].x + children[-1].x) / 2, 1 + max(x.level for x in children)
        tops[own[0] : own[-1] + 1] = [_Node(_short(label), colour, x, level, first, children)]
        yield tops[own[0]]


def _short(text: str) -> str:
    return escaped(text)[:_LONGEST_WORD]


def draw_pair(gold: Example, predicted: Example) -> Image.Image:
    """One above the other, with the labels in which they differ in red."""
    columns = zip(gold.tokens, gold.tags or (), predicted.tags or (), strict=True)
    widths = [_GAP + max(_font().getlength(_short(x)) for x in (*own, "SBAR")) for own in columns]
    xs = [_GAP + end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    trees = {
        "gold": list(_nodes(gold, predicted, gold, xs)),
        "predicted": list(_nodes(predicted, gold, gold, xs)),
    }
    heights = [_ROW * (2 + max(node.level for node in nodes)) for nodes in trees.values()]
    image = Image.new("RGB", (max(120, int(sum(widths)) + 2 * _GAP), sum(heights)), "white")
    draw = ImageDraw.Draw(image)
    for (name, nodes), height, end in zip(trees.items(), heights, accumulate(heights), strict=True):
        draw.text((_GAP / 2, end - height + _ROW / 2), name, _LINE, _font(), "lm")
        for node in nodes:
            y = end - _ROW * (node.level + 0.5)
            for child in node.children:
                top = end - _ROW * (child.level + 0.5) - _CLEAR
                corner = child.x, y + _ROW - _CLEAR
                draw.line([(node.x, y + _CLEAR), corner, (child.x, top)], _LINE)
            draw.text((node.x, y), node.text, node.colour, _font(), "mm")
    return image
