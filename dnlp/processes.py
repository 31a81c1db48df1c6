"""The processes that `torchrun` starts on one experiment. Alone, none of this imports torch."""

import atexit
import gc
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

_PATIENCE = timedelta(hours=6)  # The others wait while the first scores and saves.


def are_launched() -> bool:
    return {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()


def _number(name: str, alone: int) -> int:
    return int(os.environ.get(name, alone)) if are_launched() else alone


def rank() -> int:
    return _number("RANK", 0)


def count() -> int:
    return _number("WORLD_SIZE", 1)


def count_here() -> int:
    """On this machine."""
    return _number("LOCAL_WORLD_SIZE", 1)


def join() -> None:
    """Meet the others, and take one of this machine's GPUs."""
    if not are_launched():
        return
    # Imported later, `distributed.nn` would hold on to the group in its default arguments.
    import torch.distributed.nn
    from torch import distributed

    if not distributed.is_initialized():
        if gpus := torch.cuda.device_count():
            torch.cuda.set_device(_number("LOCAL_RANK", 0) % gpus)
        has_own_gpu = count_here() <= gpus and distributed.is_nccl_available()
        backend = "cpu:gloo,cuda:nccl" if has_own_gpu else "gloo"
        store, *_ = next(distributed.rendezvous("env://", timeout=_PATIENCE))
        # After a restart, torchrun's store still holds the addresses of the dead processes.
        store = distributed.PrefixStore(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"), store)
        distributed.init_process_group(backend, None, _PATIENCE, count(), rank(), store)
        atexit.register(_leave)


def _leave() -> None:
    """A thread of the group that is still alive as Python ends aborts the process."""
    from torch import distributed

    gc.collect()
    if distributed.is_initialized():
        distributed.destroy_process_group()


def on_first[T](work: Callable[..., T], *arguments: Any) -> T:
    """Have the first process do the work. All get its result, or its exception."""
    if not are_launched():
        return work(*arguments)
    import torch

    outcome: list[Any] = [None, None]
    if rank() == 0:
        try:
            outcome[0] = work(*arguments)
        except Exception as error:
            outcome[1] = error
    torch.distributed.broadcast_object_list(outcome, device=torch.device("cpu"))
    if outcome[1] is not None:
        raise outcome[1]
    return outcome[0]


def summed(*numbers: float) -> list[float]:
    """Each over all processes."""
    if not are_launched():
        return list(numbers)
    import torch

    totals = torch.tensor(numbers, dtype=torch.float64, device="cpu")
    torch.distributed.all_reduce(totals)
    return totals.tolist()
