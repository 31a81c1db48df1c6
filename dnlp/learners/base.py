"""What the driver asks of a learner."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class Progress:
    """A learner's report. After one that ends an epoch, the driver validates and checkpoints."""

    tokens: int  # Read so far in this epoch.
    fraction: float = 1.0  # Of the epoch; 1 ends it.
    scalars: dict[str, float] = field(default_factory=dict)  # For the log and TensorBoard.
    samples: dict[str, np.ndarray] = field(default_factory=dict)  # For its histograms.


class Learner(Protocol):
    """Built as `Learner(**settings)`.

    So that a wrong pair is refused early, it may have a `name` and say which method it `needs` of a
    model, and a model may list the names of its `unfit_learners`. It may also `check(splits)`;
    `hear(score)`, each epoch's dev score with higher as better; name the split it `fits_on`; and
    say that it `shares_work` between the processes of `torchrun`.
    """

    epochs: int  # The most that `fit` runs; 1 for counting.
    patience: int | None  # Stop after this many epochs without a better dev score.
    needs_dev: bool  # Hold out training data if there is no dev file.

    def fit(self, model: Any, data: Any) -> Generator[Progress, None, None]:
        """Train, carrying on from any state that was loaded.

        The model must be fit to predict at the end of each epoch. The driver seeds the global
        random generators anew for each epoch, so their states need no saving.
        """

    def state_dict(self) -> dict[str, Any]:
        """Arrays, tensors and JSON values, in dicts and lists."""

    def load_state_dict(self, state: dict[str, Any], /) -> None: ...


def epoch_generator() -> np.random.Generator:
    """A generator that follows from the driver's seed for this epoch."""
    return np.random.default_rng(np.random.randint(2**31))


class KeepsState:
    """For a learner that holds all it needs to resume in `_state`."""

    _state: dict[str, Any]

    def state_dict(self) -> dict[str, Any]:
        return self._state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._state = state
