"""AdaGrad (Duchi et al., 2011) over the shards of a co-occurrence matrix."""

import contextlib
from collections.abc import Generator
from typing import Any

from dnlp.errors import require_positive
from dnlp.learners.base import KeepsState, Progress, epoch_generator
from dnlp.models.embedding.counted import Factorised


class ShardedAdaGrad(KeepsState):
    """Trains GloVe and Swivel. The loss that it reports is over the number of distinct pairs."""

    name, needs = "shards", "rounds"
    patience, needs_dev = None, False

    def __init__(self, epochs: int = 25, lr: float = 0.05) -> None:
        require_positive(epochs=epochs, lr=lr)
        self.epochs, self.lr = epochs, float(lr)
        self._state: dict[str, Any] = {"epoch": 0, "arrays": None}

    def fit(self, model: Factorised, train: Any) -> Generator[Progress, None, None]:
        shards, tokens = model.encode(train), int(model.task.ranks.counts.sum())
        for epoch in range(self._state["epoch"], self.epochs):
            rng, loss = epoch_generator(), 0.0
            arrays = self._state["arrays"] or model.first_tables(shards, rng)
            with _lent(model.device, arrays) as (tables, squares):
                for done, own in enumerate(model.rounds(shards, tables, squares, self.lr, rng)):
                    loss += own
                    yield Progress(tokens * done // len(shards), done / len(shards))
            model.publish(*arrays)
            self._state = {"epoch": epoch + 1, "arrays": arrays}
            yield Progress(tokens, scalars={"loss": float(loss) / shards.pairs})


def _lent(device: Any, arrays: list[Any]) -> Any:
    if not device:
        return contextlib.nullcontext(arrays)
    from dnlp.devices import lent

    return lent(device, *arrays)
