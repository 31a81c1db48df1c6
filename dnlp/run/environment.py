"""The process around a run: its seeds, and a record of its versions and data.

torch is touched only if the experiment's classes have already imported it.
"""

import contextlib
import hashlib
import json
import platform
import random
import sys
from importlib import metadata
from typing import Any

import numpy as np

from dnlp import cores, processes
from dnlp.data import named
from dnlp.data.archives import data_files
from dnlp.data.files import checksum

_PACKAGES = ["dnlp", "torch", "numpy", "numba", "triton", "hydra-core", "icu4py", "sentencex"]
_PACKAGES += ["sentencepiece", "scikit-learn", "transformers"]


def reseed(seed: int, epoch: int) -> None:
    """Make what follows depend on these two numbers alone, which is what makes resuming exact."""
    value = int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0])
    random.seed(value)
    np.random.seed(value)
    if torch := sys.modules.get("torch"):
        # Processes start alike and draw the same batches, but each has its own dropout.
        torch.manual_seed(value + (processes.rank() if epoch else 0))


def checksum_of(reference: str, is_data: bool) -> str:
    """For a folder, those of its files. In data, their names are labels and count too."""
    if is_data and (root := named.locate(reference)).is_dir():
        listing = [(path.relative_to(root).as_posix(), checksum(path)) for path in data_files(root)]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    return " ".join(map(checksum, named.locate_all(reference)))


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
        "processes": processes.count(),
        "data": checksums,
    }
