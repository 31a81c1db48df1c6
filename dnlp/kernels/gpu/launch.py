"""Running the Triton kernels on contiguous scores: (B, T, C) chains or (B, T, K, C) segments."""

import torch
from torch import Tensor

from dnlp.kernels.gpu import chain, semi_markov
from dnlp.kernels.gpu.tiles import MAX_SIDE, launch_settings

_KERNELS = {3: chain, 4: semi_markov}


def fits(scores: Tensor) -> bool:
    return max(scores.shape[2:]) <= MAX_SIDE


def _launch(name: str, scores: Tensor, *tensors: Tensor, **constants: bool) -> None:
    batch, *sizes = scores.shape
    kernel = getattr(_KERNELS[scores.dim()], name)
    with torch.cuda.device_of(scores):
        kernel[(batch,)](scores, *tensors, *sizes, **constants, **launch_settings(*sizes[:0:-1]))


def forward_backward(
    scores: Tensor, transitions: Tensor, lengths: Tensor, tags: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return values (B,), marginals like `scores`, and counts (B, C + 1, C + 1)."""
    batch = len(scores)
    outputs = (
        scores.new_empty(batch),
        torch.zeros_like(scores),
        scores.new_zeros(batch, *transitions.shape),
    )
    inputs = (scores, transitions, lengths, lengths if tags is None else tags)
    log_alpha = torch.empty_like(scores)
    _launch("forward_backward_kernel", *inputs, *outputs, log_alpha, HAS_TAGS=tags is not None)
    return outputs


def viterbi(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """Return the best paths, (B, T)."""
    paths = lengths.new_full(scores.shape[:2], -1)
    _launch("viterbi_kernel", scores, transitions, lengths, paths, torch.empty_like(scores))
    return paths
