"""State on disk as JSON and safetensors, never as a pickle."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from dnlp.data.files import replacing_path
from dnlp.errors import UserError

_SKELETON = "__skeleton__"


def split(state: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Part nested dicts and lists into a JSON skeleton, and the arrays and tensors by name."""
    arrays, places = {}, {}

    def strip(node: Any, path: list[str | int]) -> Any:
        if isinstance(node, dict):
            return {str(key): strip(value, [*path, str(key)]) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [x if isinstance(x, str) else strip(x, [*path, i]) for i, x in enumerate(node)]
        if isinstance(node, np.generic):
            return node.item()
        if not hasattr(node, "shape"):
            return node
        name, is_tensor = "/".join(map(str, path)), not isinstance(node, np.ndarray)
        arrays[name] = np.asarray(node.numpy(force=True) if is_tensor else node, order="C")
        places[name] = {"path": path, "tensor": is_tensor}
        return None

    return {"state": strip(state, []), "arrays": places}, arrays


def size(state: Any) -> int:
    """The bytes of the arrays and tensors."""
    if isinstance(state, dict | list | tuple):
        parts = state.values() if isinstance(state, dict) else state
        return sum(size(part) for part in parts if not isinstance(part, str))
    return 0 if isinstance(state, np.generic) else getattr(state, "nbytes", 0)


def join(skeleton: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    """The inverse of `split`, except that keys are all strings and tuples are lists."""
    for name, place in skeleton["arrays"].items():
        node, value = skeleton["state"], arrays[name]
        for key in place["path"][:-1]:
            node = node[key]
        if place["tensor"]:
            import torch  # Only a model that was made of tensors pays for this import.

            value = torch.from_numpy(value)  # type: ignore[assignment]
        node[place["path"][-1]] = value
    return skeleton["state"]


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing_path(path) as partial:
        try:
            safetensors.numpy.save_file(arrays, partial)
        except safetensors.SafetensorError as error:
            raise OSError(f"{path}: cannot be written ({error}).") from error


def read_arrays(path: Path, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
    try:
        with safetensors.safe_open(path, "np") as file:
            return {
                name: file.get_tensor(name) for name in (file.keys() if names is None else names)
            }
    except (OSError, safetensors.SafetensorError) as error:
        raise UserError(f"{path}: missing or damaged ({error}).") from error


def write_checkpoint(path: Path, state: Any) -> None:
    """One file, so that one rename replaces it all."""
    skeleton, arrays = split(state)
    arrays[_SKELETON] = np.frombuffer(json.dumps(skeleton).encode(), np.uint8)
    write_arrays(path, arrays)


def read_checkpoint(path: Path) -> Any:
    arrays = read_arrays(path)
    return join(json.loads(arrays[_SKELETON].tobytes()), arrays)
