"""Belief propagation (Kschischang, Frey and Loeliger, 2001), in log space.

Every factor sends to all its variables at once, until nothing changes. Messages are one (B, S, E)
tensor over the edges of a `Wiring`, where S is the most values that a variable has. Edges and
factors come last here, since sums along a short last axis are slow.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.devices import to_device
from dnlp.structs.wiring import Wiring

NEVER = -1e30  # Stands for -inf, whose differences and gradients are NaN.


def is_never(scores: Tensor) -> Tensor:
    return scores < NEVER / 1e10


def log_sum(scores: Tensor, axes: list[int]) -> Tensor:
    """`logsumexp`, which on a CPU is slow where `exp` underflows."""
    top = scores.detach().amax(axes, keepdim=True)
    return (scores - top).clamp_min(-80).exp().sum(axes).log() + top.squeeze(axes)


class Schedule(NamedTuple):
    damping: float
    iterations: int
    tolerance: float

    def settle(self, step: Callable[[Tensor], Tensor], state: Tensor) -> tuple[Tensor, Tensor]:
        """Repeat a step. Returns the last state, and (B,) whether each row had stopped moving."""
        tolerance = self.tolerance * (1 - self.damping)  # Damping shortens each move.
        for _ in range(self.iterations):
            state, before = step(state), state
            is_still = (state - before).abs() <= tolerance * (1 + state.abs())
            if (converged := is_still.flatten(1).all(1)).all():
                break
        return state, converged


class Propagation:
    """Sum-product or, if it `maximises`, max-product.

    Args:
        own: (B, V, S) each variable's scores from the factors that have no other variable.
        tables: for each template of `wiring`, scores that broadcast to (B, F, *sizes).
    """

    def __init__(
        self,
        wiring: Wiring,
        own: Tensor,
        tables: Sequence[Tensor],
        schedule: Schedule,
        maximises: bool = False,
    ) -> None:
        self.wiring, self.schedule = wiring, schedule
        with torch.enable_grad():  # Gradients may be asked for later, even if not now.
            self.own, self.tables = own.mT.contiguous(), [x.movedim(1, -1) for x in tables]
        self._reduce: Callable[..., Tensor] = torch.amax if maximises else log_sum
        self._ends = to_device(wiring.ends, own.device)
        with torch.no_grad():
            silence = own.new_zeros(len(own), own.shape[2], len(wiring.ends))
            self.messages, converged = schedule.settle(self._step, silence)
        self.converged = converged | wiring.is_forest

    def by_template(self, by_edge: Tensor) -> Iterator[list[Tensor]]:
        """(B, S, E) as a (B, size, F) for each axis of each template."""
        counts = [len(scope) for scope in self.wiring.scopes for _ in scope.T]
        parts = iter(by_edge.split(counts, 2))
        return ([next(parts)[:, :size] for size in table.shape[1:-1]] for table in self.tables)

    def _heard(self, messages: Tensor) -> tuple[Tensor, Tensor]:
        """(B, S, V) all that each variable hears, and (B, S, E) what it tells each factor.

        That is all but the factor's own message. Vetoes are counted, since they do not subtract.
        """
        ends, vetoes = self._ends.expand_as(messages), is_never(messages).to(messages.dtype)
        finite = messages * (1 - vetoes)
        sums = self.own.scatter_add(2, ends, finite)
        counts = torch.zeros_like(sums).scatter_add_(2, ends, vetoes)
        others = counts.gather(2, ends) - vetoes
        return sums + NEVER * counts, sums.gather(2, ends) - finite + NEVER * others

    def _step(self, messages: Tensor) -> Tensor:
        sent, heard = [messages[..., :0]], self._heard(messages)[1]
        for table, told in zip(self.tables, self.by_template(heard), strict=True):
            for axis in range(len(told)):
                others = [i for i in range(len(told)) if i != axis]
                joint = reduce(torch.add, (_along(i, told) for i in others), table)
                message = self._reduce(joint, [1 + i for i in others])
                top = message.amax(1, keepdim=True)
                message = message - top.masked_fill(is_never(top), 0)
                sent.append(F.pad(message, (0, 0, 0, messages.shape[1] - message.shape[1])))
        damped = torch.cat(sent, 2).lerp(messages, self.schedule.damping)
        return damped.masked_fill(is_never(damped), NEVER)

    def beliefs(self, messages: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Unnormalised log beliefs: (B, V, S) of variables, and (B, F, *sizes) of each template."""
        of_variables, told = self._heard(messages)
        return of_variables.mT, [
            reduce(torch.add, (_along(i, own) for i in range(len(own))), table).movedim(-1, 1)
            for table, own in zip(self.tables, self.by_template(told), strict=True)
        ]

    def log_partition(self) -> Tensor:
        """(B,) Bethe's, which is exact on a tree.

        It is stationary in the messages, so its gradient need not pass through them.
        """
        of_variables, of_factors = self.beliefs(self.messages)
        degrees = np.bincount(self.wiring.ends, minlength=self.wiring.variables)
        masses = [log_sum(x.flatten(2), [2]).double() for x in (of_variables, *of_factors)]
        is_impossible = is_never(torch.cat(masses, 1)).any(1)
        masses[0] = masses[0] * to_device(1 - degrees, self.own.device)
        return torch.cat(masses, 1).sum(1).masked_fill(is_impossible, -torch.inf)

    def differentiable_messages(self) -> Tensor:
        """At a fixed point m = step(m), a gradient g by m becomes v = g + v @ d step / d m.

        That settles as the messages do, and needs none of their history (Pineda, 1987).
        """
        is_learned = any(x.requires_grad for x in (self.own, *self.tables))
        if not (is_learned and torch.is_grad_enabled() and self.messages.numel()):
            return self.messages
        before = self.messages.detach().requires_grad_()
        after = self._step(before)

        def through_all_steps(gradient: Tensor | None) -> Tensor | None:
            if gradient is None:
                return None
            scale = gradient.abs().amax((1, 2), keepdim=True).clamp_min(1e-30)

            def step_back(v: Tensor) -> Tensor:
                return gradient / scale + torch.autograd.grad(after, before, v, True)[0]

            return self.schedule.settle(step_back, gradient / scale)[0] * scale

        messages = self.messages + (after - after.detach())
        messages.register_hook(through_all_steps)
        return messages

    @cached_property
    @torch.no_grad()
    def assignment(self) -> Tensor:
        """(B, V) chosen outward from the roots, each given those before, so that ties agree."""
        totals, told = (x.cpu() for x in self._heard(self.messages))
        own, tables = self.own.numpy(force=True), [x.numpy(force=True) for x in self.tables]
        templates = [[x.numpy() for x in axes] for axes in self.by_template(told)]
        values = np.empty((len(own), own.shape[2]), np.int64)
        for variable, edges in self.wiring.outward():
            scores = own[..., variable].copy()
            for template, axis, factor in edges:
                table, heard = tables[template], [x[..., factor, None] for x in templates[template]]
                others = [i for i in range(len(heard)) if i != axis]
                joint = sum(
                    (_along(i, heard) for i in others), table[..., factor % table.shape[-1], None]
                )
                best = joint.max((*(1 + i for i in others), -1))
                scores[:, : best.shape[1]] += best
            values[:, variable] = chosen = scores.argmax(1)
            for template, axis, factor in edges:  # From now on, it tells its factors just that.
                message = templates[template][axis][..., factor]
                message[:] = NEVER * (np.arange(message.shape[1]) != chosen[:, None])
        values[is_never(totals).all(1).any(1).numpy()] = -1
        return to_device(values, self.own.device)


def _along(axis: int, messages: Sequence[Any]) -> Any:
    """One of a template's (B, size, F) messages, shaped to add to its table."""
    batch, size, factors = messages[axis].shape
    sizes = [size if i == axis else 1 for i in range(len(messages))]
    return messages[axis].reshape(batch, *sizes, factors)
