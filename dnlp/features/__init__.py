"""Feature templates, such as `window(word, -2, 2) + suffix(3) * shape[-1]`, and gazetteers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dnlp.features.atoms import (
    case,
    classes,
    cluster,
    column,
    folded,
    function,
    gazetteer,
    has,
    length,
    lower,
    outline,
    prefix,
    prefixes,
    rough_length,
    script,
    shape,
    span_shape,
    suffix,
    suffixes,
    word,
)
from dnlp.features.parser import parse
from dnlp.features.templates import (
    Template,
    after,
    before,
    first,
    inside,
    last,
    ngrams,
    whole,
    window,
)

if TYPE_CHECKING:
    from dnlp.features.extractor import Features

__all__ = [
    "Features", "Template", "after", "before", "case", "classes", "cluster", "column", "first",
    "folded", "function", "gazetteer", "has", "inside", "last", "length", "lower", "ngrams",
    "outline", "parse", "prefix", "prefixes", "rough_length", "script", "shape", "span_shape",
    "suffix", "suffixes", "whole", "window", "word",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Lazy, so that writing templates does not import Numba.
    if name != "Features":
        raise AttributeError(f"module 'dnlp.features' has no attribute '{name}'")
    return import_module("dnlp.features.extractor").Features
