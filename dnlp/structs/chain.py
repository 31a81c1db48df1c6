"""The linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001)."""

import torch
from torch import Tensor

from dnlp.structs.paths import Paths


class LinearChain(Paths):
    """A batch of distributions over tag sequences. A path is (T,) tags.

    Args:
        emissions: (B, T, C) scores of each tag at each token.
        transitions: (C, C) scores as [from, to]. Or (C + 1, C + 1), in which the last row scores
            first tags and the last column scores last tags.
        lengths: (B,) the number of real tokens. By default, T.
    """

    def __init__(
        self, emissions: Tensor, transitions: Tensor, lengths: Tensor | None = None
    ) -> None:
        if emissions.dim() != 3 or emissions.shape[2] == 0:
            raise ValueError(f"emissions must be (B, T, C), got {tuple(emissions.shape)}")
        super().__init__(emissions, transitions, lengths)
        self.emissions = self.scores

    def span_probability(self, tags: Tensor, spans: Tensor) -> Tensor:
        """(S,) the probability that all the tokens of a span have the tags that `tags` gives them.

        Args:
            tags: (B, T) paths, such as `argmax`.
            spans: (S, 3) rows of sentence, first token and last token.
        """
        path = tags.where(self.mask, -1).numpy(force=True).ravel()
        marginals, links = (
            torch.from_numpy(x).view(tags.shape).to(tags.device) for x in self.lattice.factors(path)
        )
        sentence, first, last = self._spans(spans)
        positions = torch.arange(tags.shape[1], device=tags.device)
        inside = (first[:, None] <= positions) & (positions < last[:, None])
        return marginals[sentence, last] * links[sentence].where(inside, 1).prod(1)
