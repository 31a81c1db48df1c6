"""The process around a run: its seeds and a record of its versions.

torch is touched only if the experiment's classes have already imported it.
"""

import contextlib
import platform
import random
import sys
from importlib import metadata
from typing import Any

import numpy as np

from dnlp import cores

_PACKAGES = ["dnlp", "torch", "numpy", "numba", "triton", "hydra-core", "icu4py", "sentencex"]
_PACKAGES += ["sentencepiece", "scikit-learn"]


def reseed(seed: int, epoch: int) -> None:
    """Make what follows depend on these two numbers alone, which is what makes resuming exact."""
    value = int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0])
    random.seed(value)
    np.random.seed(value)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(value)


def describe(model: Any, checksums: dict[str, str]) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    device, torch = str(getattr(model, "device", "cpu")), sys.modules.get("torch")
    if torch and device.startswith("cuda"):
        device += f" ({torch.cuda.get_device_name(device)})"
    return {
        "versions": versions,
        "platform": platform.platform(),
        "device": device,
        "threads": torch.get_num_threads() if torch and hasattr(model, "device") else cores.count(),
        "data": checksums,
    }
