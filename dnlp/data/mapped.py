"""Integer arrays too long to hold, mapped from a temporary file that has no name."""

import mmap
import tempfile
from collections.abc import Iterable
from itertools import chain

import numpy as np

_HELD = 2**21  # A shorter array costs less than its file would.


def concatenate(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """The blocks end to end, as int32."""
    blocks, held, size = iter(blocks), [np.empty(0, np.int32)], 0
    while size <= _HELD:
        if (block := next(blocks, None)) is None:
            return np.concatenate(held, dtype=np.int32)
        held.append(block)
        size += len(block)
    with tempfile.TemporaryFile() as file:
        for block in chain(held, blocks):
            file.write(block.astype(np.int32, copy=False).tobytes())
        file.flush()
        return np.ndarray(file.tell() // 4, np.int32, mmap.mmap(file.fileno(), 0))


def release(array: np.ndarray) -> None:
    """Give back the pages of a mapped array that have been read. It stays whole."""
    if advise := getattr(array.base, "madvise", None):
        advise(mmap.MADV_DONTNEED)
