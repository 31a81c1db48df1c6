"""Giving each CPU core a whole piece of work, which beats sharing out every small operation."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

_helper: ContextVar[ThreadPoolExecutor | None] = ContextVar("helper", default=None)

# A function, its argument, and the module whose parameters it uses.
Direction = tuple[Callable[[Tensor], Tensor], Tensor, nn.Module]


@contextlib.contextmanager
def _divided(ways: int) -> Iterator[ThreadPoolExecutor]:
    """A pool of threads which, like this one meanwhile, each get a share of torch's threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads // ways)
    try:
        # Asking makes torch apply the setting in a new thread; oneDNN would take every core.
        with ThreadPoolExecutor(ways, initializer=torch.get_num_threads) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)


def map_batches(work: Callable[[Any], Any], batches: Sequence[Any], device: torch.device) -> list:
    """`work` on each batch, without gradients."""
    work, threads = torch.no_grad()(work), torch.get_num_threads()
    if device.type != "cpu" or not 1 < threads <= len(batches):
        return list(map(work, batches))
    with _divided(threads) as pool:
        return list(pool.map(work, batches))


@contextlib.contextmanager
def split_between_directions(model: nn.Module, device: torch.device) -> Iterator[None]:
    """Within this, `both_directions` gives half of the cores to each, if the model gains by it."""
    gains = any(getattr(module, "splits_cores", False) for module in model.modules())
    if not (gains and device.type == "cpu" and torch.get_num_threads() > 1):
        yield
        return
    with _divided(2) as pool:
        _helper.set(pool)
        try:
            yield
        finally:
            _helper.set(None)


def both_directions(*directions: Direction) -> tuple[Tensor, ...]:
    """The results of two calls that share no state and draw no random numbers."""
    if (helper := _helper.get()) is None or not torch.is_grad_enabled():
        return tuple(function(x) for function, x, _ in directions)
    inputs = (tensor for _, x, module in directions for tensor in (x, *module.parameters()))
    return _SideBySide.apply(helper, directions, *inputs)


def _at_once(helper: ThreadPoolExecutor, work: Callable[..., Any], pair: Sequence[tuple]) -> list:
    second = helper.submit(work, *pair[1])
    return [work(*pair[0]), second.result()]


class _SideBySide(torch.autograd.Function):
    """Autograd would run both backward passes on one thread, so each gets a graph of its own."""

    @staticmethod
    def forward(ctx: Any, helper: Any, directions: Sequence[Direction], *_: Tensor) -> tuple:
        autocast = torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu")

        def run(function: Callable[[Tensor], Tensor], x: Tensor, module: nn.Module) -> tuple:
            x = x.detach().requires_grad_()
            with torch.enable_grad(), torch.autocast("cpu", *autocast):  # Both are per thread.
                return function(x), [x, *module.parameters()]

        ctx.helper, ctx.graphs = helper, _at_once(helper, run, directions)
        return tuple(output.detach() for output, _ in ctx.graphs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *by_outputs: Tensor) -> tuple:
        def run(graph: tuple[Tensor, list[Tensor]], by_output: Tensor) -> list[Tensor | None]:
            output, inputs = graph
            trainable = [x for x in inputs if x.requires_grad]
            found = iter(torch.autograd.grad(output, trainable, by_output))
            return [next(found) if x.requires_grad else None for x in inputs]

        first, second = _at_once(ctx.helper, run, list(zip(ctx.graphs, by_outputs, strict=True)))
        return None, None, *first, *second
