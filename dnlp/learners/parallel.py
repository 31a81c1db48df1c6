"""Training in parts: one batch between processes and turns, or one corpus between processes."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional as F
from torch.nn.parallel import DistributedDataParallel

from dnlp import processes
from dnlp.errors import UserError


class _Loss(nn.Module):
    """A loss as the module that DDP wraps. It holds only the weights that DDP is to look after."""

    def __init__(self, loss: Callable[[Any], Tensor], dense: Sequence[Tensor]) -> None:
        super().__init__()
        self._loss, self.dense = loss, nn.ParameterList(dense)
        # A process with no examples must still join in the exchange of gradients.
        self.idle = nn.Parameter(dense[0].new_zeros(()) if dense else torch.zeros(()))

    def forward(self, batch: Any) -> Tensor:
        return self.idle * 0 if batch is None else self._loss(batch)


class BatchGradient:
    """Gives every process the gradient of a whole batch, of which each reads `turns` parts."""

    def __init__(
        self,
        loss: Callable[[Any], Tensor],
        dense: Sequence[Tensor],
        sparse: Sequence[Tensor],
        turns: int,
    ) -> None:
        self._turns, self.parts = turns, turns * processes.count()
        self._loss: Any = loss if self.parts == 1 else _Loss(loss, dense)
        self._tables = sparse if processes.are_launched() else ()
        self._is_ddp = processes.are_launched() and bool(dense)
        if self._is_ddp:
            self._loss = DistributedDataParallel(_Loss(loss, dense), find_unused_parameters=True)

    def __call__(self, batch: Any, examples: int) -> Tensor:
        """Set the gradients of the loss over `examples`. Returns this process's summed loss."""
        if self.parts > 1 and not hasattr(batch, "part"):
            raise UserError(f"To share out a {type(batch).__name__}, give it part(index, parts).")
        losses = []
        for turn in range(self._turns):
            index = turn * processes.count() + processes.rank()
            waits = self._is_ddp and turn + 1 < self._turns
            with self._loss.no_sync() if waits else contextlib.nullcontext():
                loss = self._loss(batch.part(index, self.parts) if self.parts > 1 else batch)
                # Parts differ in size, so their losses are sums. Processes are then averaged.
                (loss / (examples / processes.count())).backward()
            losses.append(loss.detach())
        for table in self._tables:
            _average_sparse_gradient(table)
        return sum(losses[1:], losses[0])


def _average_sparse_gradient(table: Tensor) -> None:
    """NCCL has no sparse sum, and a dense one would cost as much as the whole table."""
    if table.grad is None:
        rows, values = table.new_empty((1, 0), dtype=torch.int64), table.detach()[:0]
    else:
        rows, values = table.grad._indices(), table.grad._values()
    most = torch.tensor(len(values), device="cpu")
    distributed.all_reduce(most, distributed.ReduceOp.MAX)
    spare = int(most) - len(values)
    rows = _gathered(F.pad(rows[0], (0, spare)))
    values = _gathered(F.pad(values, (0, 0, 0, spare))) / processes.count()
    table.grad = torch.sparse_coo_tensor(rows[None], values, table.shape, check_invariants=False)


def _gathered(own: Tensor) -> Tensor:
    parts = [torch.empty_like(own) for _ in range(processes.count())]
    distributed.all_gather(parts, own)
    return torch.cat(parts)


class RowAverage:
    """Brings the processes' copies of some tables together again.

    Each row becomes the mean of the copies that have moved it. The mean of them all would
    undo most of what is learned about a rare word, which few processes meet.
    """

    def __init__(self, tables: Sequence[Any]) -> None:
        self._tables = [torch.as_tensor(table) for table in tables]
        self._agreed = [table.clone() for table in self._tables]

    def __call__(self) -> None:
        for table, agreed in zip(self._tables, self._agreed, strict=True):
            moves = table.sub_(agreed)
            movers = moves.any(1, keepdim=True).float()
            distributed.all_reduce(moves)
            distributed.all_reduce(movers)
            table.copy_(agreed.addcdiv_(moves, movers.clamp_min(1)))
