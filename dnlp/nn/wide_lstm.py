"""An LSTM layer for bf16 on the CPU, where torch's own back-propagates slowly if it is wide."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

NARROWEST = 448  # Below this many units, torch's own is the quicker.


def lstm(x: Tensor, h: Tensor, c: Tensor, weights: list[Tensor]) -> tuple[Tensor, Tensor]:
    """(T, B, H) outputs and the last cell, from (T, B, D) inputs and `nn.LSTM`'s four weights."""
    input_weight, state_weight, input_bias, state_bias = weights
    shares = F.linear(x, input_weight, input_bias + state_bias)
    recurrent, outputs = state_weight.detach().to(shares.dtype).T, [h.to(shares.dtype)]
    previous: list[Tensor] = []
    for share in _StateWeightGradient.apply(shares, state_weight, previous):
        gates = torch.addmm(share, outputs[-1], recurrent).float()
        admit, keep, candidate, show = gates.chunk(4, 1)
        c = torch.addcmul(keep.sigmoid() * c, admit.sigmoid(), candidate.tanh())
        outputs.append((show.sigmoid() * c.tanh()).to(shares.dtype))
    states = torch.stack(outputs)
    previous.append(states.detach()[:-1])
    return states[1:], c


class _StateWeightGradient(torch.autograd.Function):
    """Passes the inputs' shares of the gates through. Their gradient is that of the gates.

    So the recurrent weight's gradient is one large product, not a small one added at each step.
    """

    @staticmethod
    def forward(ctx: Any, shares: Tensor, weight: Tensor, previous: list[Tensor]) -> Tensor:
        ctx.previous = previous  # Is to hold the (T, B, H) states that each step started from.
        return shares.view_as(shares)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_gates: Tensor) -> tuple[Tensor, Tensor, None]:
        return by_gates, by_gates.flatten(0, 1).T @ ctx.previous[0].flatten(0, 1), None
