"""Distributions over structures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dnlp.structs.chain import LinearChain
    from dnlp.structs.distribution import NBest
    from dnlp.structs.factor_graph import FactorGraph
    from dnlp.structs.semi_markov import SemiMarkov
    from dnlp.structs.tree import Tree

__all__ = ["FactorGraph", "LinearChain", "NBest", "SemiMarkov", "Tree"]
_MODULES = {"LinearChain": "chain", "NBest": "distribution", "SemiMarkov": "semi_markov"}
_MODULES |= {"FactorGraph": "factor_graph", "Tree": "tree"}


def __getattr__(name: str) -> Any:
    # Lazy, so that `dnlp.structs.lattice` can be imported without torch.
    if name not in _MODULES:
        raise AttributeError(f"module 'dnlp.structs' has no attribute '{name}'")
    return getattr(import_module(f"dnlp.structs.{_MODULES[name]}"), name)
