"""Minibatch SGD for the linear classifiers, in torch and so on any device."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data import batching
from dnlp.data.arrays import offsets_of, ranges
from dnlp.devices import choose_device, to_device
from dnlp.kernels.cpu.simd import zero_table
from dnlp.learners.base import Progress
from dnlp.learners.gradient import GradientDescent
from dnlp.models.bag_classifier import Encoded


def losses(kind: str, scores: Tensor, gold: Tensor) -> Tensor:
    """(B,) from (B, C) scores."""
    if kind == "logistic":
        return F.cross_entropy(scores, gold, reduction="none")
    is_gold = gold[:, None] == torch.arange(scores.shape[1], device=scores.device)
    if kind == "multiclass_hinge":
        rival = scores.masked_fill(is_gold, -torch.inf).amax(1)
        return (1 - scores.gather(1, gold[:, None])[:, 0] + rival).relu()
    shortfalls = (1 - scores.where(is_gold, -scores)).relu()
    return (shortfalls.square() if kind == "squared_hinge" else shortfalls).sum(1)


@dataclass(frozen=True)
class _Batch:
    rows: np.ndarray
    tokens: int

    def part(self, index: int, parts: int) -> "_Batch | None":
        rows = self.rows[index::parts]
        return _Batch(rows, self.tokens // parts) if len(rows) else None


class _Objective(nn.Module):
    """A linear classifier's objective over `c`, as a sum over its texts.

    Each text carries an equal share of its own features' penalty, so a step stays sparse.
    """

    def __init__(self, model: Any, data: Encoded, scales: np.ndarray | None, weights: Any) -> None:
        super().__init__()
        self.kind, self.data, self.lengths = model.objective, data, np.diff(data.bags.offsets)
        self.table = nn.Embedding.from_pretrained(torch.tensor(weights), freeze=False, sparse=True)
        self.penalties = 0.5 / model.c / np.bincount(data.bags.features).clip(1).astype(np.float32)
        self.scales = None if scales is None else scales[:, : model.width]
        self.to(choose_device(model.wanted_device))

    def encode(self, _: Any) -> "_Objective":
        return self

    def __len__(self) -> int:
        return len(self.data)

    def batches(self, size: int, rng: np.random.Generator) -> list[_Batch]:
        parts = batching.at_random(self.lengths, size, rng)
        return [_Batch(rows, -(-len(rows) * self.data.tokens // len(self))) for rows in parts]

    def loss(self, batch: _Batch) -> Tensor:
        move, bags = partial(to_device, device=self.table.weight.device), self.data.bags
        lengths = self.lengths[batch.rows]
        entries = ranges(bags.offsets[batch.rows], lengths)
        features, values = bags.features[entries], bags.values[entries, None]
        weights = self.table(move(features))
        terms = weights * move(values if self.scales is None else values * self.scales[features])
        scores = F.embedding_bag(
            move(np.arange(len(entries))), terms, move(offsets_of(lengths)[:-1]), mode="sum"
        )
        own = losses(self.kind, scores, move(self.data.gold[batch.rows]))
        penalty = weights.square().sum(1) @ move(self.penalties[features])
        return own @ move(self.data.costs[batch.rows]) + penalty


class LinearSGD(GradientDescent):
    """Lowers the same objective as `DualAscent`. The settings are those of `GradientDescent`."""

    name, needs = "sgd", "scales"

    def __init__(
        self,
        epochs: int = 20,
        batch_size: int | None = None,
        lr: float = 1.0,
        schedule: Literal["linear", "inverse", "constant"] = "linear",
        decay: float = 0.05,
        clip: float | None = 5.0,
        patience: int | None = None,
        accumulate: int | None = None,
    ) -> None:
        steps = epochs, batch_size, torch.optim.SGD, lr, lr, schedule, decay, clip
        super().__init__(*steps, patience, "fp32", accumulate=accumulate)
        self.needs_dev, self._weights = patience is not None, None

    def fit(self, model: Any, train: Any) -> Generator[Progress, None, None]:
        data = model.encode(train)
        scales, learned = model.scales(data), zero_table(*model.table.shape)
        start = learned[:, : model.width] if self._weights is None else self._weights
        objective = _Objective(model, data, scales, start)
        with closing(super().fit(objective, train)) as steps:
            for progress in steps:
                if progress.fraction == 1:
                    self._weights = objective.table.weight.numpy(force=True)
                    learned[:, : model.width] = self._weights
                    model.publish(learned if scales is None else learned * scales, scales)
                yield progress

    def state_dict(self) -> dict[str, Any]:
        return self._state | {"weights": self._weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._state, self._weights = state, state["weights"]
