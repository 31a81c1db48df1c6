"""Choosing a torch device, and getting data and work onto it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dnlp.errors import UserError


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"torch cannot use the device '{name}' here; try auto or cpu") from error


def to_device(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """Copy without making the host wait for a GPU to finish its queue."""
    tensor = torch.from_numpy(values) if isinstance(values, np.ndarray) else values
    return tensor.to(device, non_blocking=device.type == "cuda")


def map_batches(work: Callable[[Any], Any], batches: Sequence[Any], device: torch.device) -> list:
    """`work` on each batch, without gradients.

    On the CPU each core takes whole batches, which is quicker than sharing every small operation.
    """
    work, threads = torch.no_grad()(work), torch.get_num_threads()
    if device.type != "cpu" or not 1 < threads <= len(batches):
        return list(map(work, batches))
    torch.set_num_threads(1)  # New threads inherit this.
    try:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, batches))
    finally:
        torch.set_num_threads(threads)


def gains_from_bf16(device: torch.device) -> bool:
    """Whether this is a CPU that multiplies bfloat16 natively."""
    capabilities = torch.cpu.get_capabilities()
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return device.type == "cpu" and bool(native)
