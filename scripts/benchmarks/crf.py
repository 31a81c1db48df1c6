"""The CRF layer against pytorch-crf."""

from argparse import Namespace

import torch
import torchcrf

from benchmarks.timing import median_seconds, report
from dnlp.nn import CRF

# Batch, length, tags, and whether lengths vary. The first two are the headline cases.
SHAPES = [
    (32, 40, 17, False),
    (32, 40, 45, False),
    (32, 40, 17, True),
    (1, 20, 9, False),
    (128, 128, 9, True),
    (16, 60, 120, True),
]


def run(args: Namespace) -> None:
    for shape in SHAPES:
        compare(*shape, args.device)


def compare(batch: int, length: int, tags: int, ragged: bool, device: str) -> None:
    torch.manual_seed(0)
    # Time-major is the peer's own layout.
    peer, ours = torchcrf.CRF(tags).to(device), CRF(tags).to(device)
    with torch.no_grad():
        ours.weight[:-1, :-1] = peer.transitions
        ours.weight[-1, :-1], ours.weight[:-1, -1] = peer.start_transitions, peer.end_transitions
    lengths = torch.randint(1, length + 1, (batch,)) if ragged else torch.full((batch,), length)
    mask = (torch.arange(length) < lengths[:, None]).to(device)
    emissions = torch.randn(batch, length, tags, device=device)
    gold = torch.randint(tags, (batch, length), device=device)
    their_emissions, their_gold, their_mask = (
        x.transpose(0, 1).contiguous() for x in (emissions, gold, mask)
    )
    emissions.requires_grad_(), their_emissions.requires_grad_()

    def our_gradient() -> torch.Tensor:
        loss = ours(emissions, gold, mask).sum()
        return torch.autograd.grad(loss, [emissions, *ours.parameters()])[0]

    def their_gradient() -> torch.Tensor:
        loss = -peer(their_emissions, their_gold, their_mask)
        return torch.autograd.grad(loss, [their_emissions, *peer.parameters()])[0].transpose(0, 1)

    def our_paths() -> torch.Tensor:
        return ours.decode(emissions, mask)

    @torch.no_grad()
    def their_paths() -> list[list[int]]:
        return peer.decode(their_emissions, their_mask)

    gap = (our_gradient() - their_gradient()).abs().max()
    pairs = zip(our_paths().tolist(), their_paths(), strict=True)
    same = sum(path[: len(theirs)] == theirs for path, theirs in pairs)
    for work, mine, theirs, quality in (
        ("loss+gradient", our_gradient, their_gradient, f"gradients differ by {gap:.0e}"),
        ("Viterbi", our_paths, their_paths, f"{same} of {batch} paths equal"),
    ):
        fast, slow = median_seconds([mine, theirs], rounds=5, calls=20)
        name = f"{work} B{batch} T{'<=' * ragged}{length} C{tags}"
        times = f"{fast * 1e3:.3f} ms", f"{slow * 1e3:.2f} ms"
        report(name, "pytorch-crf", *times, slow / fast, quality)
