"""Words on a plane."""

import io
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from dnlp.data.files import escaped, write_new
from dnlp.errors import UserError, suggest

log = logging.getLogger(__name__)

Method = Literal["pca", "tsne"]
_FORMATS = ("png", "svg", "pdf")


def _places(units: np.ndarray, method: Method) -> np.ndarray:
    if method not in get_args(Method):
        raise UserError(f"Unknown method '{method}'. {suggest(method, get_args(Method))}")
    if min(len(units) - 1, units.shape[1]) < 2:
        raise UserError("A plot takes three words or more, in two dimensions or more.")
    if np.allclose(units, units[0], atol=1e-6):  # On which t-SNE crashes the process.
        raise UserError("These vectors all point the same way, so there is nothing to plot.")
    if method == "pca":
        centred = units - units.mean(0)
        return centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    from sklearn.manifold import TSNE

    perplexity = np.clip((len(units) - 1) / 3, 1, 30)
    return TSNE(perplexity=perplexity, random_state=0).fit_transform(units)


def draw(words: Sequence[str], units: np.ndarray, method: Method) -> Any:
    from matplotlib.figure import Figure

    places, side = _places(units, method), np.clip(0.8 * len(words) ** 0.5, 6, 30)
    figure = Figure((side, 0.75 * side), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[], title={"pca": "PCA", "tsne": "t-SNE"}[method])
    axes.scatter(places[:, 0], places[:, 1], s=8)
    axes.margins(0.08)
    for word, place in zip(words, places, strict=True):
        # With parse_math, `$a$` would be a formula.
        axes.annotate(escaped(word), place, (3, 2), textcoords="offset points", parse_math=False)
    return figure


def save(figure: Any, path: Path) -> None:
    import matplotlib

    if (format := path.suffix.lower()[1:]) not in _FORMATS:
        raise UserError(f"{path}: a plot's name must end in .{', .'.join(_FORMATS)}.")
    image = io.BytesIO()
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        matplotlib.rc_context({"svg.fonttype": "none"}),  # The viewer's fonts have more scripts.
    ):
        figure.savefig(image, format=format, dpi=150)
    if format != "svg" and any("missing from font" in str(x.message) for x in caught):
        log.warning("Matplotlib's font lacks some of these characters. A .svg file shows them.")
    write_new(path, [image.getvalue()])
