"""Encoders, which give each token a state that depends on its context.

Each maps `x` (B, T, input_dim) and `mask` (B, T), true on real tokens, to (B, T, output_dim) states
that are zero at padding and unaffected by it.
"""

from typing import Literal

from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.errors import UserError, require_positive, require_rate
from dnlp.nn.dropout import Dropout

Activation = Literal["relu", "tanh", "hardtanh", "linear"]
_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "hardtanh": nn.Hardtanh, "linear": nn.Identity}


class ConvEncoder(nn.Module):
    """Stacked convolutions, each of which mixes a token with its `width - 1` neighbours.

    Args:
        causal: the neighbours are those before it, and not those on both sides.
    """

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int = 300,
        width: int = 3,
        layers: int = 3,
        activation: Activation = "relu",
        dropout: float = 0.0,
        causal: bool = False,
    ) -> None:
        super().__init__()
        require_positive(hidden_dim=hidden_dim, width=width, layers=layers)
        require_rate(dropout=dropout)
        if width % 2 == 0 and not causal:
            raise UserError(f"width must be odd to centre on a token, got {width}")
        self.causal, self._spans = causal, self._widths(width, layers)
        self.reach = 1 + sum(span - 1 for span in self._spans)  # The tokens that a state sees.
        self.layers = nn.ModuleList(
            nn.Conv1d(
                hidden_dim if i else input_dim, hidden_dim, n, padding=0 if causal else n // 2
            )
            for i, n in enumerate(self._spans)
        )
        self.activation = _ACTIVATIONS[activation]()
        self.dropout = Dropout(dropout)
        self.output_dim = hidden_dim

    @staticmethod
    def _widths(width: int, layers: int) -> list[int]:
        return [width] * layers

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        real = mask[..., None]
        for i, layer in enumerate(self.layers):
            # Zero first, or the window leaks padding into a sentence's last tokens.
            x = (self.dropout(x) if i else x).where(real, 0)
            x = F.pad(x, (0, 0, self._spans[i] - 1, 0)) if self.causal else x
            x = self.activation(layer(x.mT).mT)
        return x.where(real, 0)

    def last(self, x: Tensor) -> Tensor:
        """(B, output_dim) only the state that sees all of `x`, (B, reach, input_dim)."""
        for i, (layer, span) in enumerate(zip(self.layers, self._spans, strict=True)):
            x = self.dropout(x) if i else x
            windows = x[:, None] if x.shape[1] == span else x.unfold(1, span, 1).mT
            weight, bias = layer.parameters()
            x = self.activation(F.linear(windows.flatten(2), weight.mT.flatten(1), bias))
        return x.squeeze(1)


class WindowEncoder(ConvEncoder):
    """A feed-forward network over `width` tokens (Collobert et al., 2011).

    That is one convolution of the window's width, followed by convolutions of width 1.
    """

    @staticmethod
    def _widths(width: int, layers: int) -> list[int]:
        return [width] + [1] * (layers - 1)
