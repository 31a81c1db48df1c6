"""SGD on threads that share their parameters with no lock (Niu et al., 2011)."""

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

import numpy as np

from dnlp import cores, processes
from dnlp.data import mapped
from dnlp.errors import UserError, require_positive
from dnlp.kernels.cpu import word2vec
from dnlp.learners.base import KeepsState, Progress, epoch_generator
from dnlp.models.embedding.predictive import Blocks, Predictive, Steps

Descend = Callable[[Steps, tuple[float, float]], Any]
_BLOCKS_PER_REPORT = 32  # For each thread.


class LockFreeSGD(KeepsState):
    """Trains word2vec's models on blocks in random order, at a rate that falls linearly to 0.

    Only one thread on a CPU gives the same result twice. Processes share out the blocks, and
    average their tables after every few.
    """

    name, needs = "lock_free", "steps"
    patience, needs_dev, shares_work = None, False, True

    def __init__(self, epochs: int = 5, lr: float = 0.025) -> None:
        require_positive(epochs=epochs, lr=lr)
        self.epochs, self.lr = epochs, lr
        self._state: dict[str, Any] = {"epoch": 0, "predictions": 0}

    def fit(self, model: Predictive, train: Any) -> Generator[Progress, None, None]:
        blocks, tokens = model.encode(train), int(model.task.ranks.counts.sum())
        cores.keep_freed_memory()
        for epoch in range(self._state["epoch"], self.epochs):
            rng = epoch_generator()
            if epoch == 0:
                model.initialise(train, rng)
            left = self.epochs - epoch - np.linspace(0, 1, len(blocks) + 1)
            rates = (left * self.lr / self.epochs).tolist()
            order, seeds = rng.permutation(len(blocks)), rng.integers(2**62, size=len(blocks))
            jobs = list(zip(order.tolist(), seeds.tolist(), rates, rates[1:], strict=False))
            results, rank, ranks = [], processes.rank(), processes.count()
            size = _BLOCKS_PER_REPORT * processes.on_first(cores.count) * ranks
            with _on_device(model) if model.device else _on_cpu(model) as (descend, tables):
                average = _averager(tables)
                for start in range(0, len(jobs), size):
                    yield Progress(tokens * start // len(jobs), start / len(jobs))
                    work = partial(_train, model, blocks, descend)
                    results += cores.map_over(work, jobs[start + rank : start + size : ranks])
                    average()
                    mapped.release(blocks.values)
            model.end_epoch()
            own = float(sum(x for x, _ in results)), sum(x for _, x in results)
            loss, made = processes.summed(*own)
            self._state = {"epoch": epoch + 1, "predictions": self._state["predictions"] + made}
            if epoch + 1 == self.epochs and not self._state["predictions"]:
                raise UserError(
                    f"{train.source}: no word had a neighbour to learn from. Give a sentence a "
                    "line or, if the text is tiny, set model.sample=null."
                )
            yield Progress(tokens, scalars={"loss": loss / max(made, 1)})


def _train(model: Predictive, blocks: Blocks, descend: Descend, job: Any) -> tuple[Any, int]:
    """A block's summed loss, and the number of predictions that it is over."""
    steps = model.steps(blocks, *job[:2])
    bags = len(steps.bags[1]) - 1
    return descend(steps, job[2:]) if bags else 0.0, bags


def _averager(tables: list[Any]) -> Callable[[], None]:
    if not processes.are_launched():
        return lambda: None
    from dnlp.learners.parallel import RowAverage  # Alone, word2vec needs no torch.

    return RowAverage(tables)


@contextlib.contextmanager
def _on_cpu(model: Predictive) -> Iterator[tuple[Descend, list[Any]]]:
    tables = [model.inputs, model.outputs]
    yield lambda steps, rates: word2vec.descend(*steps, *tables, rates, 0), tables


@contextlib.contextmanager
def _on_device(model: Predictive) -> Iterator[tuple[Descend, list[Any]]]:
    """The threads still lay out the steps. The device takes each block's all at once."""
    from dnlp.devices import lent, to_device
    from dnlp.kernels.gpu import word2vec as batched

    turn = threading.Lock()
    with lent(model.device, model.inputs, model.outputs) as (inputs, outputs):

        def descend(steps: Steps, rates: tuple[float, float]) -> Any:
            tall, wide = (int(np.diff(part[2]).max()) for part in steps)
            with turn:
                bags, decisions = ([to_device(x, model.device) for x in part] for part in steps)
                return batched.descend(bags, decisions, (tall, wide), inputs, outputs, rates[0])

        yield descend, [inputs, outputs]
