"""Minibatch gradient descent."""

import math
from collections.abc import Callable, Generator
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from dnlp import processes
from dnlp.cores import keep_freed_memory
from dnlp.devices import gains_from_bf16
from dnlp.errors import UserError, require_positive, require_rate
from dnlp.learners.averaging import Average, has_stalled
from dnlp.learners.base import KeepsState, Progress, epoch_generator
from dnlp.learners.parallel import BatchGradient
from dnlp.nn.cores import split_between_directions

_ADAM = partial(torch.optim.Adam, fused=True)
_FEWEST_ROWS, _HISTOGRAM_VALUES = 8, 4096
_PRETRAINED_LR = 5e-5


class GradientDescent(KeepsState):
    """Trains any `nn.Module` that has `encode(data).batches(size, rng)` and `loss(batch)`.

    If it has `constrain()`, that is called after each step. To be shared between processes or
    turns, a batch has `part(index, parts)`, which is None where there are too few examples.

    Args:
        epochs: the most passes over the data.
        batch_size: what one process reads at once: by default 32, or
            fewer where an epoch would have under 50 steps.
        optimizer: called with the dense parameters and `lr`.
        lr: the first learning rate.
        sparse_lr: the same for tables with sparse gradients, which are trained by plain SGD so that
            a step costs the same whatever their size. None leaves them to `optimizer`.
        schedule: `linear` falls to 0 over `epochs`; `inverse` is 1 / (1 + `decay` * epochs done);
            `exponential` multiplies the rate by `factor` each epoch, after `decay_after` of them;
            `plateau` does so after each epoch in which the dev score gains less than `min_gain`.
        clip: the largest norm of the gradient, which is that of the loss per sentence.
        patience: stop after this many epochs without a better dev score.
        precision: of the forward pass. `auto` is bf16 on a CPU that has it, and otherwise fp32.
        min_batches: a small corpus gets smaller batches, down to 8, to have this many in an epoch.
        factor: by default a half.
        average_after: once the dev score has stalled for this many epochs, the model is the mean
            of the weights at every step from there on.
        accumulate: this many batches add their gradients to make one step.
        pretrained_lr: `lr` for the `pretrained_parameters()` of any module; by default 5e-5.
        warmup: the share of training over which the rates rise from 0.
    """

    name, needs, needs_dev, shares_work = "gradient", "loss", True, True

    def __init__(
        self,
        epochs: int = 30,
        batch_size: int | None = None,
        optimizer: Callable[..., torch.optim.Optimizer] = _ADAM,
        lr: float = 0.002,
        sparse_lr: float | None = 0.1,
        schedule: Literal["linear", "inverse", "exponential", "plateau", "constant"] = "linear",
        decay: float = 0.05,
        clip: float | None = 5.0,
        patience: int | None = None,
        precision: Literal["auto", "fp32", "bf16"] = "auto",
        min_batches: int | None = None,
        factor: float | None = None,
        decay_after: int | None = None,
        min_gain: float | None = None,
        average_after: int | None = None,
        accumulate: int | None = None,
        pretrained_lr: float | None = None,
        warmup: float | None = None,
    ) -> None:
        require_positive(epochs=epochs, batch_size=batch_size, clip=clip, patience=patience)
        if min(lr, sparse_lr or 0, decay) < 0:
            raise UserError("lr, sparse_lr and decay cannot be negative")
        optimizer(params=[nn.Parameter(torch.zeros(1, 1))], lr=lr)  # Refuse bad settings now.
        self.epochs, self.batch_size, self.patience = epochs, batch_size, patience
        require_positive(min_batches=min_batches, decay_after=decay_after)
        require_positive(average_after=average_after, factor=factor)
        require_rate(factor=factor or 0, warmup=warmup or 0)
        require_positive(accumulate=accumulate, pretrained_lr=pretrained_lr)
        self.accumulate, self.warmup = accumulate or 1, warmup
        self.pretrained_lr = pretrained_lr or _PRETRAINED_LR
        self.min_batches, self.average_after = min_batches, average_after
        self.decay_after, self.min_gain = decay_after or 1, min_gain or 0
        self.factor = factor or 0.5
        self.make_optimizer, self.lr, self.sparse_lr = optimizer, lr, sparse_lr
        self.schedule, self.decay, self.clip, self.precision = schedule, decay, clip, precision
        self._state: dict[str, Any] = {"epoch": 0, "optimizer": None}

    @property
    def _scores(self) -> list[float]:
        return self._state.setdefault("scores", [])

    def check(self, splits: dict[str, Any]) -> None:
        if "dev" not in splits and (self.average_after or self.schedule == "plateau"):
            key = "average_after" if self.average_after else "schedule=plateau"
            raise UserError(f"learner.{key} follows the dev score. Set data.dev or data.holdout.")

    def hear(self, score: float) -> None:
        self._scores.append(score)

    def _rate(self, epochs_done: float, step: float) -> float:
        """The share of the full rate for the next step, which is `step` of an epoch."""
        warmth = min(1, (epochs_done + step) / (self.warmup * self.epochs)) if self.warmup else 1
        return warmth * self._scheduled(epochs_done)

    def _scheduled(self, epochs_done: float) -> float:
        if self.schedule == "linear":
            return 1 - epochs_done / self.epochs
        if self.schedule == "exponential":
            return self.factor ** max(0, int(epochs_done) + 1 - self.decay_after)
        if self.schedule == "plateau":
            return self.factor ** sum(b - a < self.min_gain for a, b in pairwise(self._scores))
        return 1 / (1 + self.decay * int(epochs_done)) if self.schedule == "inverse" else 1.0

    def _step_size(self, examples: int, parts: int) -> int:
        """The examples of one step, over all processes and turns."""
        size = parts * (self.batch_size or min(32, math.ceil(examples / 50)))
        if self.min_batches:
            return max(parts, min(size, max(_FEWEST_ROWS, examples // self.min_batches)))
        return size

    def _optimizer(self, model: nn.Module, dense: list[Tensor]) -> torch.optim.Optimizer:
        owners: list[Any] = [x for x in model.modules() if hasattr(x, "pretrained_parameters")]
        known = {id(weight) for owner in owners for weight in owner.pretrained_parameters()}
        groups = [{"params": [weight for weight in dense if id(weight) not in known]}]
        if pretrained := [weight for weight in dense if id(weight) in known]:
            groups.append({"params": pretrained})
        optimizer = self.make_optimizer(params=groups, lr=self.lr)
        if saved := self._state["optimizer"]:
            numbered = {int(key): value for key, value in saved["state"].items()}  # JSON keys.
            optimizer.load_state_dict(saved | {"state": numbered})
        return optimizer

    def fit(self, model: Any, data: Any) -> Generator[Progress, None, None]:
        encoded = model.encode(data)
        keep_freed_memory()
        dense, sparse = _split_parameters(model, self.sparse_lr is not None)
        device = (dense + sparse)[0].device
        bf16 = gains_from_bf16(device) if self.precision == "auto" else self.precision == "bf16"
        loss = torch.autocast(device.type, torch.bfloat16, enabled=bf16)(model.loss)
        find_gradient = BatchGradient(loss, dense, sparse, self.accumulate)
        size = self._step_size(len(encoded), find_gradient.parts)
        optimizer = self._optimizer(model, dense)

        for epoch in range(self._state["epoch"], self.epochs):
            model.train()
            average = None
            if self.average_after and has_stalled(self._scores, self.average_after):
                average = Average(dense + sparse, self._state.get("average"))
            batches = encoded.batches(size, epoch_generator())
            # Sums stay on the device, so that no step waits to read a value back.
            total_loss, total_norm, tokens = torch.zeros((), device=device), 0.0, 0
            with split_between_directions(model, device):
                for step, batch in enumerate(batches):
                    yield Progress(tokens, step / len(batches))
                    total_loss += find_gradient(batch, size)
                    if step + 1 == len(batches):
                        samples = _samples(model)
                    rate = self._rate(epoch + step / len(batches), 1 / len(batches))
                    total_norm += self._update(optimizer, dense, sparse, rate)
                    if hasattr(model, "constrain"):
                        model.constrain()
                    if average:
                        average.add_step()
                    tokens += batch.tokens

            scalars = {
                "loss": processes.summed(float(total_loss))[0] / max(1, tokens),
                "gradient_norm": float(total_norm) / len(batches),
                "learning_rate": self.lr * rate,
            }
            if not all(map(math.isfinite, scalars.values())):
                raise UserError(f"Training diverged in epoch {epoch + 1}. Lower learner.lr.")
            self._state |= {"epoch": epoch + 1, "optimizer": optimizer.state_dict()}
            self._state["average"] = average and average.stand_in()
            yield Progress(tokens, scalars=scalars, samples=samples)

    @torch.no_grad()
    def _update(
        self, optimizer: torch.optim.Optimizer, dense: list[Any], sparse: list[Any], rate: float
    ) -> Any:
        """Clip the gradient, take a step, and return the norm before clipping."""
        gradients = [weight.grad for weight in dense if weight.grad is not None]
        tables = [weight for weight in sparse if weight.grad is not None]
        norm = nn.utils.get_total_norm(gradients + [_by_row(table.grad) for table in tables])
        gradients += [w.grad._values() if w.grad.is_sparse else w.grad for w in tables]
        # On a GPU, asking whether clipping is needed would cost more than doing it.
        if self.clip is not None and not (norm.is_cpu and norm <= self.clip):
            torch._foreach_mul_(gradients, (self.clip / norm).clamp_max(1))
        for group, lr in zip(optimizer.param_groups, (self.lr, self.pretrained_lr), strict=False):
            group["lr"] = lr * rate
        for weight in () if optimizer.state else dense:
            # Fused SGD fails on a weight whose first gradient comes after the others'.
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
        optimizer.step()
        for table in tables:
            table.add_(table.grad, alpha=-(self.sparse_lr or 0) * rate)
        for weight in dense + sparse:
            weight.grad = None
        return norm


def _by_row(gradient: Tensor) -> Tensor:
    """A sparse gradient's entries, those of one row added up. `coalesce` would wait for a GPU."""
    if not gradient.is_sparse:
        return gradient
    rows, values = gradient._indices()[0], gradient._values()
    firsts = torch.searchsorted(rows.sort().values, rows.contiguous())
    return torch.zeros_like(values).index_add_(0, firsts, values)


@torch.no_grad()
def _samples(model: nn.Module) -> dict[str, np.ndarray]:
    """Values from all over each trained weight and its gradient."""
    samples = {}
    for name, weight in model.named_parameters():
        if (gradient := weight.grad) is not None:
            gradient = gradient._values() if gradient.is_sparse else gradient
            for kind, values in ("weights", weight), ("gradients", gradient):
                stride = values.numel() // _HISTOGRAM_VALUES | 1  # Odd, to meet many columns.
                samples[f"{kind}/{name}"] = values.flatten()[::stride].clone().numpy(force=True)
    return samples


def _split_parameters(model: nn.Module, allow_sparse: bool) -> tuple[list[Tensor], list[Tensor]]:
    """The trainable parameters with dense gradients, and those with sparse ones."""
    lookups: list[Any] = [module for module in model.modules() if getattr(module, "sparse", False)]
    for lookup in lookups:
        lookup.sparse = allow_sparse
    tables = {id(lookup.weight) for lookup in lookups if allow_sparse}
    trainable: list[Tensor] = [weight for weight in model.parameters() if weight.requires_grad]
    return [w for w in trainable if id(w) not in tables], [w for w in trainable if id(w) in tables]
