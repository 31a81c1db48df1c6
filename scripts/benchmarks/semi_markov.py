"""SemiMarkov against torch-struct, which is given its (B, T, K + 1, C, C) input ready-made."""

from argparse import Namespace

import torch
import torch_struct
from torch.nn import functional as F

from benchmarks.timing import median_seconds, report
from dnlp.structs import SemiMarkov

# Batch, length, longest segment and labels. The peer's memory grows as (K * C) ** 3.
SHAPES = [(32, 40, 6, 5), (8, 25, 10, 5), (8, 40, 4, 17), (32, 40, 2, 5), (1, 20, 4, 5)]


def run(args: Namespace) -> None:
    for shape in SHAPES:
        compare(*shape, args.device)


def compare(batch: int, length: int, longest: int, labels: int, device: str) -> None:
    torch.manual_seed(0)
    scores = torch.randn(batch, length, longest, labels, device=device)
    pairs = torch.randn(labels, labels, device=device)
    # The peer sums over a label before the first segment.
    transitions = F.pad(torch.cat([pairs, pairs.logsumexp(0, keepdim=True)]), (0, 1))
    gold = SemiMarkov(scores, transitions).sample()
    edges = F.pad(scores, (0, 0, 1, 0))[..., None] + pairs.T
    peer = torch_struct.SemiMarkov(torch_struct.LogSemiring)
    their_gold = peer.to_parts(F.pad(gold, (0, 1)).cpu(), (labels, longest + 1)).to(edges)
    for leaf in scores, transitions, edges:
        leaf.requires_grad_()

    def ours() -> object:
        loss = SemiMarkov(scores, transitions).loss(gold).sum()
        return torch.autograd.grad(loss, [scores, transitions])

    def theirs() -> object:
        return torch.autograd.grad(peer.sum(edges).sum() - (edges * their_gold).sum(), edges)

    gap = (SemiMarkov(scores, transitions).log_partition - peer.sum(edges)).abs().max()
    fast, slow = median_seconds([ours, theirs], rounds=3, calls=4)
    name = f"loss+gradient B{batch} T{length} K{longest} C{labels}"
    times = f"{fast * 1e3:.3f} ms", f"{slow * 1e3:.2f} ms"
    report(name, "torch-struct", *times, slow / fast, f"log Z differs by {gap:.0e}")
