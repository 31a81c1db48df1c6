"""One model's training: fit, validate, stop, checkpoint, resume and score."""

import copy
import logging
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dnlp.data.files import json_line, write_text
from dnlp.learners.base import Learner
from dnlp.models.base import Model
from dnlp.run import console, environment, folder, storage
from dnlp.run.board import Board
from dnlp.run.experiment import Experiment
from dnlp.run.splits import Splits
from dnlp.tasks.base import Task, rounded, score

log = logging.getLogger(__name__)

# Large checkpoints of quick epochs would take longer than the training that they save.
_FREE_BYTES, _BYTES_A_SECOND = 2**22, 2**24


@dataclass
class Standing:
    """What the driver remembers from epoch to epoch."""

    epoch: int = 0
    seconds: float = 0.0
    stale_epochs: int = 0  # Since the dev score last improved.
    best_epoch: int = 0
    best_score: float | None = None  # Negated, if lower is better.
    best_model: dict[str, Any] | None = None


@dataclass
class Training:
    experiment: Experiment
    task: Task
    model: Model
    learner: Learner
    data: Splits
    started: float

    def run(self, path: Path) -> dict[str, Any]:
        """Leave the model at its best epoch, write its predictions, and return its metrics."""
        self._path, self._checkpointed = path, time.perf_counter()
        self._known: dict[str, Any] = {}  # The best epoch's predictions.
        standing = self._resume()
        with closing(Board(path, self.experiment.config, standing.epoch)) as board:
            self._fit(standing, board)
            return self._finish(standing, board)

    def _resume(self) -> Standing:
        if not (self._path / folder.CHECKPOINT).exists():
            return Standing()
        saved = storage.read_checkpoint(self._path / folder.CHECKPOINT)
        self.model.load_state_dict(saved["model"])
        self.learner.load_state_dict(saved["learner"])
        standing = Standing(**saved["standing"])
        self.started -= standing.seconds
        log.info(f"Resuming {self._path} after epoch {standing.epoch}.")
        return standing

    def _fit(self, standing: Standing, board: Board) -> None:
        steps = self.learner.fit(self.model, self.data[getattr(self.learner, "fits_on", "train")])
        with closing(steps), console.progress_bar(self.learner.epochs) as show:
            while standing.stale_epochs != self.learner.patience:
                environment.reseed(self.experiment.seed, standing.epoch + 1)
                began = time.perf_counter()
                for progress in steps:
                    speed = progress.tokens / (time.perf_counter() - began)
                    show(standing.epoch + progress.fraction, speed)
                    if progress.fraction == 1:
                        break
                else:
                    return
                self._end_epoch(standing, board, progress.scalars, speed)
        log.info(f"Stopping: no better dev {self.task.metric} in {standing.stale_epochs} epochs.")

    def _end_epoch(
        self, standing: Standing, board: Board, scalars: dict[str, float], speed: float
    ) -> None:
        standing.epoch += 1
        board.scalars("train", scalars | {"tokens_per_second": speed}, standing.epoch)
        report = [f"epoch {standing.epoch}/{self.learner.epochs}"]
        report += [f"loss {scalars['loss']:.4f}"] if "loss" in scalars else []
        if dev := self.data.get("dev"):
            predictions = self.model.predict(dev)
            metrics = score(self.task, dev, predictions)
            board.scalars("dev", metrics, standing.epoch)
            shown = [self.task.metric]
            if getattr(self.task, "is_unsupervised", False):
                shown = [name for name, value in metrics.items() if isinstance(value, float)]
                standing.best_epoch = standing.epoch
            else:
                self._compare_with_best(standing, metrics[self.task.metric])
            if standing.best_epoch == standing.epoch:
                self._known["dev"] = predictions
            report += [f"dev {name} {rounded(name, metrics)}" for name in shown]
        else:
            standing.best_epoch = standing.epoch
        if hasattr(self.task, "samples"):
            board.text("samples", "\n".join(self.task.samples(self.model)), standing.epoch)

        self._checkpoint(standing)
        log.info("  ".join([*report, f"{speed:,.0f} tokens/s"]))

    def _checkpoint(self, standing: Standing) -> None:
        standing.seconds = time.perf_counter() - self.started
        state = {"model": self.model.state_dict(), "learner": self.learner.state_dict()}
        state |= {"standing": vars(standing)}
        at_stake = time.perf_counter() - self._checkpointed
        may_skip = getattr(self.task, "has_quick_epochs", False)
        if not may_skip or storage.size(state) <= _FREE_BYTES + at_stake * _BYTES_A_SECOND:
            storage.write_checkpoint(self._path / folder.CHECKPOINT, state)
            self._checkpointed = time.perf_counter()

    def _compare_with_best(self, standing: Standing, value: float) -> None:
        value = value if self.task.higher_is_better else -value
        if hasattr(self.learner, "hear"):
            self.learner.hear(value)
        best = -np.inf if standing.best_score is None else standing.best_score
        standing.stale_epochs = 0 if value > best else standing.stale_epochs + 1
        if value >= best:  # A tie, usual on a small dev set, goes to the longer-trained model.
            standing.best_epoch, standing.best_score = standing.epoch, value
            is_last = standing.epoch == self.learner.epochs  # So the model is its own best.
            standing.best_model = None if is_last else copy.deepcopy(self.model.state_dict())

    def _finish(self, standing: Standing, board: Board) -> dict[str, Any]:
        if standing.best_model is not None:
            self.model.load_state_dict(standing.best_model)
        metrics: dict[str, Any] = {}
        (self._path / "predictions").mkdir(exist_ok=True)
        for split in ("dev", "test"):
            if data := self.data.get(split):
                predictions = (
                    self._known[split] if split in self._known else self.model.predict(data)
                )
                metrics[split] = score(self.task, data, predictions)
                board.results(f"final/{split}", metrics[split], standing.epoch)
                records = self.task.records(data, predictions)
                lines = "".join(json_line(record) + "\n" for record in records)
                write_text(self._path / "predictions" / f"{split}.jsonl", lines)
        return metrics | {"epochs": standing.epoch, "best_epoch": standing.best_epoch}
