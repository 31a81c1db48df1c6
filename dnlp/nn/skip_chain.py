"""The skip-chain CRF (Sutton and McCallum, 2004)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dnlp.data.arrays import offsets_of
from dnlp.devices import to_device
from dnlp.errors import require_positive, require_rate
from dnlp.nn.heads import CRFHead
from dnlp.structs import FactorGraph, LinearChain

_SKIPS = -1  # Their place among the factors.


class SkipChainHead(CRFHead):
    """A chain in which linked tokens' tags score each other too, even across sentences.

    `links` is (L, 2) pairs of places among the batch's real tokens, in order of sentence.

    Args:
        max_sentences: of a document. A longer one is cut into several.
        damping, iterations, tolerance: as for `FactorGraph`.
    """

    def __init__(
        self,
        input_dim: int,
        labels: Sequence[str],
        scheme: str | None = None,
        constrained: bool = True,
        max_sentences: int = 100,
        damping: float = 0.1,
        iterations: int = 50,
        tolerance: float = 0.01,
    ) -> None:
        super().__init__(input_dim, labels, scheme, constrained)
        require_positive(max_sentences=max_sentences, iterations=iterations, tolerance=tolerance)
        require_rate(damping=damping)
        self.max_sentences, self._schedule = max_sentences, (damping, iterations, tolerance)
        self.skips = nn.Parameter(torch.zeros(len(labels), len(labels)))  # As [earlier, later].
        self.named_axes["skips"] = (labels, labels)

    def graph(self, emissions: Tensor, lengths: np.ndarray, links: np.ndarray) -> FactorGraph:
        """One graph over the (N, C) emissions of sentences laid end to end."""
        transitions, edges = self.crf.transitions(), offsets_of(lengths)
        tokens = np.arange(len(emissions))
        followed = np.delete(tokens, edges[1:] - 1)
        factors = [
            (tokens[:, None], emissions),
            (edges[:-1, None], transitions[-1, :-1]),
            (edges[1:, None] - 1, transitions[:-1, -1]),
            (np.stack([followed, followed + 1], 1), transitions[:-1, :-1]),
            (links, self.skips),
        ]
        return FactorGraph([len(self.labels)] * len(tokens), factors, *self._schedule)

    def _real(self, states: Tensor, lengths: Tensor) -> Tensor:
        """The places of the real tokens among the B * T."""
        mask = np.arange(states.shape[1]) < lengths.numpy()[:, None]
        return to_device(np.flatnonzero(mask), states.device)

    def forward(  # type: ignore[override]
        self, states: Tensor, lengths: Tensor, links: np.ndarray
    ) -> LinearChain:
        """Each sentence as a chain, with what the links tell its tokens added to their scores."""
        real, scores = self._real(states, lengths), self._scores(states).flatten(0, 1)
        if len(links):
            told = self.graph(scores[real], lengths.numpy(), links).support(_SKIPS)[0]
            scores = scores.index_add(0, real, told.to(scores.dtype))
        return self.crf.distribution(scores.view(*states.shape[:2], -1), lengths)

    def loss(  # type: ignore[override]
        self, states: Tensor, lengths: Tensor, targets: Tensor, links: np.ndarray
    ) -> Tensor:
        """The negative log likelihood, with Bethe's log Z where the links make loops."""
        if not len(links):
            return self(states, lengths, links).loss(targets).sum()
        real, scores = self._real(states, lengths), self._scores(states).flatten(0, 1)
        graph = self.graph(scores[real], lengths.numpy(), links)
        return graph.loss(targets.flatten(0, 1)[real][None]).sum()
