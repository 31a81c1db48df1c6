"""Logs and progress bars, which go to stderr."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from logging.handlers import MemoryHandler
from pathlib import Path

from dnlp import processes

_LOGGER = logging.getLogger("dnlp")
_beside: ContextVar[str | None] = ContextVar("job", default=None)


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar swaps sys.stderr to keep lines above itself.
        label = "warning: " * (record.levelno == logging.WARNING)
        job = f"{_beside.get()}: " if _beside.get() else ""
        sys.stderr.write(f"{job}{label}{record.getMessage()}\n")


@contextlib.contextmanager
def beside_others(job: str) -> Iterator[None]:
    """Name the job on each line, and draw no progress bar."""
    token = _beside.set(job)
    try:
        yield
    finally:
        _beside.reset(token)


def _shares_screen() -> bool:
    return bool(_beside.get() or processes.rank())


def show_logs() -> None:
    """Print dnlp's logs, unless the program has set up logging of its own."""
    if _LOGGER.level == logging.NOTSET:
        _LOGGER.setLevel(logging.ERROR if processes.rank() else logging.INFO)
    if not _LOGGER.hasHandlers():
        _LOGGER.addHandler(_ToStderr())


@contextlib.contextmanager
def recorded_log() -> Iterator[Callable[[Path], None]]:
    """Hold what is logged until the function yielded is given a file, and then write it there."""
    with contextlib.ExitStack() as stack:
        held = MemoryHandler(capacity=1)

        def write_to(path: Path) -> None:
            file = logging.FileHandler(path, encoding="utf-8")
            file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
            stack.callback(file.close)
            held.setTarget(file)
            held.flush()

        show_logs()
        _LOGGER.addHandler(held)
        stack.callback(_LOGGER.removeHandler, held)
        yield write_to


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Log only warnings."""
    level = _LOGGER.level
    _LOGGER.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        _LOGGER.setLevel(level)


@contextlib.contextmanager
def progress_bar(epochs: int) -> Iterator[Callable[[float, float], None]]:
    """Yield a function of the epochs done, with their fraction, and the tokens a second."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    columns = "{task.description}", BarColumn(), "{task.fields[speed]:,.0f} tokens/s"
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not (console.is_terminal or console.is_jupyter) or _shares_screen(),
    ) as bar:
        task = bar.add_task("starting", total=epochs, speed=0)

        def update(done: float, speed: float) -> None:
            label = f"epoch {min(int(done) + 1, epochs)}/{epochs}"
            bar.update(task, completed=done, description=label, speed=speed)

        yield update
