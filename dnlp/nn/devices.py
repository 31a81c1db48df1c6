"""Choosing where, and in what precision, a network runs."""

import torch

from dnlp.errors import UserError


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"torch cannot use the device '{name}' here; try auto or cpu") from error


def gains_from_bf16(device: torch.device) -> bool:
    """Whether this is a CPU that multiplies bfloat16 natively."""
    capabilities = torch.cpu.get_capabilities()
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return device.type == "cpu" and bool(native)
