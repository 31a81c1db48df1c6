"""A fast, readable PyTorch framework for NLP research."""

from typing import TYPE_CHECKING, Any

from dnlp.errors import UserError

if TYPE_CHECKING:
    from dnlp.api import compare, load, load_vectors, train

__all__ = ["UserError", "compare", "load", "load_vectors", "train"]


def __getattr__(name: str) -> Any:
    # Lazy, so that importing one layer does not import those above it.
    if name not in __all__:
        raise AttributeError(f"module 'dnlp' has no attribute '{name}'")
    from dnlp import api

    return getattr(api, name)
