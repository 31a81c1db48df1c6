"""Copying a saved network's weights into one that knows more words or labels."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dnlp.errors import Mismatch
from dnlp.nn import Lookup, WordEmbedder

Axes = tuple[Sequence[Hashable], ...]  # The name of each row of a weight, and perhaps each column.


def table_axes(network: nn.Module) -> dict[str, Axes]:
    tables = ((name, x) for name, x in network.named_modules() if isinstance(x, Lookup))
    return {f"{name}.weight": ([None, *table.vocabulary],) for name, table in tables}


@torch.no_grad()
def take_symbols(new: nn.Module, old: nn.Module) -> None:
    """Give each table a row for all that the old one knows, and each part its other state."""
    if new.state_dict().keys() != old.state_dict().keys():
        raise Mismatch("it has other layers")
    # Backwards, so that a table has grown before its embedder is reached.
    for name, part in reversed(list(new.named_modules())[1:]):
        theirs = old.get_submodule(name)
        if isinstance(part, Lookup):
            part.add_symbols(theirs.get_extra_state())
        elif "_extra_state" in part.state_dict():
            part.set_extra_state(theirs.get_extra_state())
        elif isinstance(part, WordEmbedder) and isinstance(theirs, WordEmbedder):
            if part.output_dim != theirs.output_dim:
                raise Mismatch(f"its {name} has another width")
            part.start_from(theirs)


@torch.no_grad()
def take_weights(
    new: nn.Module, old: nn.Module, new_axes: Mapping[str, Axes], old_axes: Mapping[str, Axes]
) -> None:
    saved = old.state_dict()
    for key, weight in new.state_dict().items():
        if not isinstance(weight, Tensor):
            continue
        pairs = zip(new_axes.get(key, ()), old_axes.get(key, ()), strict=True)
        places = np.ix_(*(_places(ours, theirs, key) for ours, theirs in pairs))
        if weight[places].shape != saved[key].shape:
            raise Mismatch(f"its {key} is {tuple(saved[key].shape)}, not {tuple(weight.shape)}")
        weight[places] = saved[key].to(weight.device)


def _places(ours: Sequence[Hashable], theirs: Sequence[Hashable], key: str) -> list[int]:
    rows = {name: row for row, name in enumerate(ours)}
    if not rows.keys() >= set(theirs):
        raise Mismatch(f"its {key} has more rows")
    return [rows[name] for name in theirs]
