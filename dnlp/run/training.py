"""One model's training: fit, validate, stop, checkpoint, resume and score."""

import copy
import logging
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dnlp.data.files import without_collecting
from dnlp.learners.base import Learner, Progress
from dnlp.models.base import Model, transitions_of
from dnlp.processes import on_first
from dnlp.run import console, environment, folder, grids, scored, storage
from dnlp.run.board import Board
from dnlp.run.experiment import Experiment
from dnlp.run.splits import Splits
from dnlp.tasks import mistakes
from dnlp.tasks.base import Task, rounded, score, summed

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
        """Leave the model at its best epoch, write its predictions, and return its metrics.

        Of several processes, all fit the model, and the first does the rest.
        """
        self._path, self._checkpointed = path, time.perf_counter()
        self._known: dict[str, Any] = {}  # The best epoch's predictions.
        standing = self._resume()
        with ExitStack() as held:
            on_first(self._open, held, standing)
            self._fit(standing)
            return on_first(self._finish, standing)

    def _open(self, held: ExitStack, standing: Standing) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        self._board = Board(self._path, self.experiment.config, standing.epoch)
        held.callback(self._board.close)

    def _resume(self) -> Standing:
        file = self._path / folder.CHECKPOINT
        if not (saved := on_first(lambda: file.exists() and storage.read_checkpoint(file))):
            return Standing()
        self.model.load_state_dict(saved["model"])
        self.learner.load_state_dict(saved["learner"])
        standing = Standing(**saved["standing"])
        self.started -= standing.seconds
        log.info(f"Resuming {self._path} after epoch {standing.epoch}.")
        return standing

    def _fit(self, standing: Standing) -> None:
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
                self._end_epoch(standing, progress, speed)
        log.info(f"Stopping: no better dev {self.task.metric} in {standing.stale_epochs} epochs.")

    def _end_epoch(self, standing: Standing, progress: Progress, speed: float) -> None:
        standing.epoch += 1
        self._latest: dict[str, Any] = {}
        metrics = on_first(self._validate, standing.epoch, progress, speed)
        if metrics and not getattr(self.task, "is_unsupervised", False):
            shown = [self.task.metric]
            self._compare_with_best(standing, metrics[self.task.metric])
        else:
            shown = [name for name, value in metrics.items() if isinstance(value, float)]
            standing.best_epoch = standing.epoch
        if standing.best_epoch == standing.epoch:
            self._known = self._latest

        on_first(self._checkpoint, standing)
        report = [f"epoch {standing.epoch}/{self.learner.epochs}"]
        report += [f"loss {progress.scalars['loss']:.4f}"] if "loss" in progress.scalars else []
        report += [f"dev {name} {rounded(name, metrics)}" for name in shown]
        log.info("  ".join([*report, f"{speed:,.0f} tokens/s"]))

    def _validate(self, epoch: int, progress: Progress, speed: float) -> dict[str, Any]:
        """Show the epoch in TensorBoard, and return any dev metrics."""
        board, metrics = self._board, {}
        board.histograms(progress.samples, epoch)
        board.scalars("train", progress.scalars | {"tokens_per_second": speed}, epoch)
        if dev := self.data.get("dev"):
            self._latest["dev"] = self.model.predict(dev)
            metrics = score(self.task, dev, self._latest["dev"])
            board.scalars("dev", metrics, epoch)
        if hasattr(self.task, "samples"):
            board.text("samples", "\n".join(self.task.samples(self.model)), epoch)
        return metrics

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

    def _finish(self, standing: Standing) -> dict[str, Any]:
        if standing.best_model is not None:
            self.model.load_state_dict(standing.best_model)
        if transitions := transitions_of(self.model):
            picture = grids.transitions_picture(transitions)
            self._board.picture("best/transitions", picture, standing.epoch)
        splits = [split for split in ("dev", "test") if self.data.get(split)]
        with without_collecting():
            metrics = {split: self._score(split, standing.epoch) for split in splits}
        return metrics | {"epochs": standing.epoch, "best_epoch": standing.best_epoch}

    def _score(self, split: str, epoch: int) -> dict[str, Any]:
        data = self.data[split]
        predictions = self._known[split] if split in self._known else self.model.predict(data)
        statistics = self.task.statistics(data, predictions)
        records = list(self.task.records(data, predictions))
        scored.write(self._path, split, records, statistics)
        metrics, review = self.task.metrics(summed(statistics)), mistakes.review(self.task, records)
        if split == "dev":  # Whoever reads the test set's mistakes tunes on it.
            if review:
                self._board.mistakes("best/dev/mistakes", review, epoch)
            for name, image in getattr(self.task, "pictures", lambda _: ())(records):
                self._board.picture(f"best/dev/{name}", grids.as_picture(image), epoch)
        self._board.results(f"best/{split}", metrics, epoch, review)
        return metrics
