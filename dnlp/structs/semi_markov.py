"""The semi-Markov conditional random field (Sarawagi and Cohen, 2004)."""

import torch
from torch import Tensor

from dnlp.structs.paths import Paths


class SemiMarkov(Paths):
    """A batch of distributions over the ways of cutting a sentence into labelled segments.

    A path is (T,): the label of each segment at its first token, and -1 at its other tokens.
    With K = 1, this is a `LinearChain`.

    Args:
        scores: (B, T, K, C) by a segment's first token, its length - 1 and its label. Those that
            pass the end of their sentence may hold anything.
        transitions: between the labels of neighbouring segments, as for a `LinearChain`.
        lengths: (B,) the number of real tokens. By default, T.
    """

    def __init__(self, scores: Tensor, transitions: Tensor, lengths: Tensor | None = None) -> None:
        if scores.dim() != 4 or 0 in scores.shape[2:]:
            raise ValueError(f"scores must be (B, T, K, C), got {tuple(scores.shape)}")
        super().__init__(scores, transitions, lengths)

    def segments(self, tags: Tensor) -> list[list[tuple[int, int, int]]]:
        """(B, T) paths as lists of first token, last token and label."""
        found = []
        for path, length in zip(tags.tolist(), self.lengths.tolist(), strict=True):
            firsts = [t for t in range(length) if path[t] >= 0]
            stops = [*firsts[1:], length]
            found.append([(t, stop - 1, path[t]) for t, stop in zip(firsts, stops, strict=False)])
        return found

    def span_probability(self, tags: Tensor, spans: Tensor) -> Tensor:
        """(S,) the probability that a span is one segment, with the label of its first token.

        Args:
            tags: (B, T) paths, such as `argmax`.
            spans: (S, 3) rows of sentence, first token and last token.
        """
        sentence, first, last = self._spans(spans)
        label, fits = tags[sentence, first], last - first < self.scores.shape[2]
        found = self.marginals[sentence, first, torch.where(fits, last - first, 0), label]
        return found.where(fits & (label >= 0), 0)
