"""Tree against torch-struct's TreeCRF, which is given its one-hot gold trees ready-made."""

import warnings
from argparse import Namespace

import torch
import torch_struct
from torch.nn import functional as F

from benchmarks.timing import median_seconds, report
from dnlp.structs import Tree

# Batch, length, labels, and whether lengths vary.
SHAPES = [(32, 40, 82, False), (32, 40, 82, True), (32, 40, 30, False), (32, 25, 1, False)]
SHAPES += [(8, 100, 50, False), (1, 20, 30, False)]


def run(args: Namespace) -> None:
    warnings.filterwarnings("ignore", ".*arg_constraints")
    for shape in SHAPES:
        compare(*shape, args.device)


def as_one_hot(trees: torch.Tensor, labels: int) -> torch.Tensor:
    return F.one_hot(trees + 1, labels + 1)[..., 1:].float()


def compare(batch: int, length: int, labels: int, is_ragged: bool, device: str) -> None:
    torch.manual_seed(0)
    scores = torch.randn(batch, length, length, labels, device=device, requires_grad=True)
    lengths = torch.randint(1 if is_ragged else length, length + 1, (batch,))
    lengths[0] = length  # As the peer needs.
    gold = Tree(scores, lengths).sample()
    one_hot = as_one_hot(gold, labels)

    def ours() -> torch.Tensor:
        return torch.autograd.grad(Tree(scores, lengths).loss(gold).sum(), scores)[0]

    def theirs() -> torch.Tensor:
        loss = -torch_struct.TreeCRF(scores, lengths).log_prob(one_hot).sum()
        return torch.autograd.grad(loss, scores)[0]

    name = f"B{batch} T{'<=' * is_ragged}{length} C{labels}"
    gap = f"gradients differ by {(ours() - theirs()).abs().max():.0e}"
    decoders = (
        lambda: Tree(scores, lengths).argmax,
        lambda: torch_struct.TreeCRF(scores, lengths).argmax,
    )
    is_same = (as_one_hot(decoders[0](), labels) == decoders[1]()).all()
    for work, pair, quality in [
        ("loss+gradient", (ours, theirs), gap),
        ("best tree", decoders, f"same trees: {bool(is_same)}"),
    ]:
        fast, slow = median_seconds(pair, rounds=15, calls=6)
        times = f"{fast * 1e3:.3f} ms", f"{slow * 1e3:.2f} ms"
        report(f"{work} {name}", "torch-struct", *times, slow / fast, quality)
