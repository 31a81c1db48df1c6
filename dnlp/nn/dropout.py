"""Dropout that is quick on the CPU."""

import numpy as np
import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """`nn.Dropout`, but drawing 16 random bits a unit from NumPy.

    On the CPU, torch's own draws would take a fifth of a tagger's training time.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        generator = np.random.SFC64(int(torch.randint(2**62, ())))  # So torch's seed decides.
        bits = generator.random_raw(-(-input.numel() // 4)).view(np.uint16)[: input.numel()]
        keep = torch.from_numpy((bits >= int(self.p * 2**16)).view(np.uint8))
        scales = torch.empty_like(input)  # Laid out in memory as the input is.
        scales.as_strided(keep.shape, (1,)).copy_(keep).mul_(1 / (1 - self.p))
        return input * scales


class VariationalDropout(Dropout):
    """Drops the same units at every step of a (T, B, D) input (Gal and Ghahramani, 2016)."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p):
            return input
        return input * super().forward(input.new_ones(input.shape[1:]))
