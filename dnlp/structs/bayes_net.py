"""Bayesian networks (Pearl, 1988) as factors."""

import graphlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from dnlp.errors import suggest

Nodes = Mapping[str, tuple[Sequence[str], Any]]
Factor = tuple[list[str], Tensor]  # Variables, and (B or 1, ...) scores.
_LARGEST_TABLE = 2**18


def as_factors(nodes: Nodes) -> tuple[dict[str, int], list[Factor]]:
    """Each variable's size, and factors that sum to the log probability of an assignment."""
    families = {name: [x] if isinstance(x, str) else list(x) for name, (x, _) in nodes.items()}
    for parent in sorted({x for parents in families.values() for x in parents} - nodes.keys()):
        raise ValueError(f"the parent '{parent}' has no table. {suggest(parent, nodes)}")
    try:
        graphlib.TopologicalSorter(families).prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"a variable is its own ancestor: {' -> '.join(error.args[1])}") from None
    device = next((x.device for _, x in nodes.values() if isinstance(x, Tensor)), None)
    tables = {
        name: x if isinstance(x, Tensor) else torch.tensor(x, dtype=torch.float64, device=device)
        for name, (_, x) in nodes.items()
    }
    sizes = {name: table.shape[-1] if table.dim() else 1 for name, table in tables.items()}
    factors = [_log_table([*families[name], name], table, sizes) for name, table in tables.items()]
    return sizes, _with_fewer_loops(factors, sizes)


def _log_table(scope: list[str], table: Tensor, sizes: Mapping[str, int]) -> Factor:
    shape = tuple(sizes[name] for name in scope)
    if shape not in (table.shape, table.shape[1:]):
        raise ValueError(f"'{scope[-1]}' needs a table of {shape}, got {tuple(table.shape)}")
    if not ((table >= 0).all() and ((table.sum(-1) - 1).abs() < 1e-3).all()):
        raise ValueError(f"the table of '{scope[-1]}' must sum to 1 along its last axis")
    scores = table.where(table > 0, 1).log().where(table > 0, -torch.inf)  # No NaN gradient at 0.
    return scope, scores.reshape(-1, *shape)


def _product(factors: Sequence[Factor]) -> Factor:
    scope = list(dict.fromkeys(name for own, _ in factors for name in own))
    total: Any = 0
    for own, scores in factors:
        order = [*own, *(name for name in scope if name not in own)]
        padded = scores[(..., *[None] * (len(scope) - len(own)))]
        total = total + padded.permute(0, *(1 + order.index(name) for name in scope))
    return scope, total


def _with_fewer_loops(factors: list[Factor], sizes: Mapping[str, int]) -> list[Factor]:
    """Two parents that are related make a loop, around which messages count evidence twice."""
    kept: list[Factor] = []
    for factor in sorted(factors, key=lambda x: -len(x[0])):
        wider = (i for i, (scope, _) in enumerate(kept) if set(factor[0]) <= set(scope))
        if (host := next(wider, None)) is None:
            kept.append(factor)
        else:
            kept[host] = _product([kept[host], factor])

    loose: list[Factor] = []
    while True:  # Peel off those that hang by one variable. The rest are on or between loops.
        uses = Counter(name for scope, _ in kept for name in scope)
        is_held = [sum(uses[name] > 1 for name in scope) > 1 for scope, _ in kept]
        if all(is_held):
            break
        loose += [x for x, held in zip(kept, is_held, strict=True) if not held]
        kept = [x for x, held in zip(kept, is_held, strict=True) if held]
    is_small = kept and math.prod(sizes[name] for name in uses) <= _LARGEST_TABLE
    return loose + ([_product(kept)] if is_small else kept)
