"""The word vectors of a file or a run, and a run given as `vectors=` or `clusters=`."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from dnlp.data import named
from dnlp.data.files import suffix
from dnlp.data.vectors import read_vectors
from dnlp.errors import UserError
from dnlp.run.saved import load_model
from dnlp.vectors import WordVectors

log = logging.getLogger(__name__)


def load_vectors(source: str | Path, trust: bool = False, documents: bool = False) -> WordVectors:
    path = named.locate(named.pin(source, "glove"))
    if path.is_dir() or suffix(path) == ".arpa":
        trained = load_model(path, "cpu", trust)
        return trained.documents if documents else trained.vectors
    if documents:
        raise UserError(f"{source} is a file. Only a run of embed/dbow or embed/dm has documents.")
    return WordVectors.like(read_vectors(path))


def loaders() -> dict[str, Callable[[str], Any]]:
    """For `Factory`. Each run is loaded once, however many parts and folds ask for it."""

    @cache
    def vectors(source: str) -> Any:
        return load_vectors(source) if Path(source).is_dir() else source

    @cache
    def clusters(source: str) -> Any:
        if not Path(source).is_dir():
            return source
        found = vectors(source).clusters()
        log.info(f"k-means puts {len(found):,} words in {len(set(found.values()))} clusters.")
        return found

    return {"vectors": vectors, "clusters": clusters}
