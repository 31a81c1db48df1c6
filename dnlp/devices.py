"""Choosing a torch device, and getting data and work there."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dnlp import cores
from dnlp.errors import UserError


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one, or else the CPU. A sweep's jobs share out the GPUs."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and (slot := cores.slot.get()) is not None and torch.cuda.is_available():
        torch.cuda.set_device(slot % torch.cuda.device_count())
    try:  # This also gives `cuda` the index of the current GPU, which other threads do not share.
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"torch cannot use the device '{name}' here; try auto or cpu") from error


def to_device(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """Copy without making the host wait for a GPU to finish its queue."""
    tensor = torch.from_numpy(values) if isinstance(values, np.ndarray) else values
    return tensor.to(device, non_blocking=device.type == "cuda")


def length_mask(lengths: Tensor, padded: Tensor) -> Tensor:
    """(B, T) true on the real tokens of `padded`, (B, T, ...), and on its device."""
    positions = torch.arange(padded.shape[1], device=padded.device)
    return positions < to_device(lengths, padded.device)[:, None]


def gains_from_bf16(device: torch.device) -> bool:
    """Whether this is a CPU that multiplies bfloat16 natively."""
    capabilities = torch.cpu.get_capabilities()
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return device.type == "cpu" and bool(native)


def with_few_shapes(rows: Tensor) -> Tensor:
    """Add rows of zeros if in bf16, where a CPU compiles a matrix product for each new shape."""
    if not torch.is_autocast_enabled("cpu"):
        return rows
    return torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % 32))


@cache
def _openmp() -> Any:
    """What starts a parallel region in the OpenMP library of this torch, if it has one."""
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def on_torchs_threads(work: Callable[[Any], object], items: Sequence[Any]) -> None:
    """Share out some work that releases the GIL and does not use torch.

    torch's threads spin for milliseconds after each operation. Any others would have to fight them
    for the cores, and end up slower than one thread alone.
    """
    waiting, errors = iter(items), []

    def take_turns(_: object = None) -> None:
        try:
            for item in waiting:
                work(item)
        except BaseException as error:  # It cannot pass through OpenMP.
            errors.append(error)

    if len(items) > 1 and _openmp():
        region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(take_turns)
        _openmp()(region, None, torch.get_num_threads(), 0)
    else:
        take_turns()
    if errors:
        raise errors[0]


@contextlib.contextmanager
def lent(device: torch.device, *arrays: np.ndarray) -> Iterator[list[Tensor]]:
    """Arrays as tensors on a device. What is done to those is copied back."""
    tensors = [torch.from_numpy(array).to(device) for array in arrays]
    yield tensors
    for array, tensor in zip(arrays, tensors, strict=True):
        torch.from_numpy(array).copy_(tensor)
