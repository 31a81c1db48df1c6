"""The one driver: read, fit, validate, stop, checkpoint, resume and save."""

import copy
import logging
import shlex
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dnlp.data import named
from dnlp.data.files import checksum, json_line, write_text
from dnlp.errors import UserError
from dnlp.learners.base import Learner
from dnlp.models.base import Model
from dnlp.run import console, environment, folder, storage
from dnlp.run.board import Board
from dnlp.run.experiment import Data, Experiment
from dnlp.run.folder import Run
from dnlp.run.saved import TrainedModel, save_model
from dnlp.tasks.base import Task, score

log = logging.getLogger(__name__)


def train(config: dict[str, Any], label: str = "run") -> Run:
    """Run or resume an experiment. `label` names its folder if the config does not."""
    started = time.perf_counter()
    experiment = Experiment(config)
    with console.recorded_log() as log_to, environment.limit_threads(experiment.threads):
        checksums = {file: _checksum(file) for file in dict.fromkeys(experiment.files)}
        path = Path(experiment.run_dir).expanduser() if experiment.run_dir else None
        if path:
            folder.check_reusable(path, experiment.config, checksums)
            if folder.is_finished(path):
                log.info(f"{path} is already finished, and is left as it is.")
                return Run(path.absolute())

        # Everything that a user's mistake can stop comes before the folder is made.
        environment.reseed(experiment.seed, 0)
        task, learner = experiment.task(), experiment.learner()
        data = _read_splits(task, experiment.data, learner.needs_dev)
        model = experiment.model(task=task, device=experiment.device)
        _check(model, learner, data)
        if experiment.note:
            log.warning(experiment.note)

        path = path or folder.new_folder(label)
        with folder.claim(path, experiment.config, environment.describe(model, checksums)):
            if not folder.is_finished(path):  # Another process may have just finished it.
                log_to(path / folder.LOG)
                Training(experiment, path, task, model, learner, data, started).run()
    return Run(path.absolute())


def _checksum(reference: str) -> str:
    """For a folder, those of its files."""
    return " ".join(map(checksum, named.locate_all(reference)))


def _check(model: Any, learner: Any, data: dict[str, Any]) -> None:
    name = getattr(learner, "name", type(learner).__name__)
    is_unfit = name in getattr(model, "unfit_learners", ())
    if is_unfit or not hasattr(model, getattr(learner, "needs", "predict")):
        raise UserError(
            f"learner={name} cannot train a {type(model).__name__}. "
            "Start from one of the recipes in `dnlp list`."
        )
    if hasattr(model, "check"):
        model.check(data)


def _read_splits(task: Task, settings: Data, needs_dev: bool) -> dict[str, Any]:
    files, reading = settings.files(), settings.reading()
    if files["train"].startswith(f"{named.PREFIX}sample/"):
        log.info("Using the bundled sample, which is model-written and only for trying dnlp.")
    train, scored = task.read(named.locate(files.pop("train")), **reading), {}
    if needs_dev and "dev" not in files and settings.holdout:
        size = max(1, round(settings.holdout * len(train)))
        if size >= len(train):
            raise UserError(
                f"{settings.train}: {len(train)} example(s) are too few to hold out any. "
                "Are blank lines missing between sentences? If not, set data.dev or data.holdout=0."
            )
        log.info(f"There is no data.dev, so {size:,} of {len(train):,} examples are held out.")
        order = np.random.default_rng(settings.split_seed).permutation(len(train))
        scored["dev"], train = (train.select(np.sort(part)) for part in np.split(order, [size]))
    task.fit(train, **reading)
    scored |= {split: task.read(named.locate(file), **reading) for split, file in files.items()}
    for data in scored.values():
        task.check(data)
    return {"train": train, **scored}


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
    path: Path
    task: Task
    model: Model
    learner: Learner
    data: dict[str, Any]
    started: float

    def run(self) -> None:
        standing = self._resume()
        with closing(Board(self.path, self.experiment.config, standing.epoch)) as board:
            try:
                self._fit(standing, board)
                self._finish(standing, board)
            except KeyboardInterrupt:
                words = ["dnlp", "train", str(self.path / folder.CONFIG), f"run_dir={self.path}"]
                log.info(f"Interrupted. Resume with: {shlex.join(words)}")
                raise

    def _resume(self) -> Standing:
        if not (self.path / folder.CHECKPOINT).exists():
            log.info(f"Run folder: {self.path}")
            return Standing()
        saved = storage.read_checkpoint(self.path / folder.CHECKPOINT)
        self.model.load_state_dict(saved["model"])
        self.learner.load_state_dict(saved["learner"])
        standing = Standing(**saved["standing"])
        self.started -= standing.seconds
        log.info(f"Resuming {self.path} after epoch {standing.epoch}.")
        return standing

    def _fit(self, standing: Standing, board: Board) -> None:
        steps = self.learner.fit(self.model, self.data["train"])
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
            metrics = score(self.task, dev, self.model.predict(dev))
            board.scalars("dev", metrics, standing.epoch)
            self._compare_with_best(standing, metrics[self.task.metric])
            report.append(f"dev {self.task.metric} {metrics[self.task.metric]:.2f}")
        else:
            standing.best_epoch = standing.epoch

        standing.seconds = time.perf_counter() - self.started
        state = {"model": self.model.state_dict(), "learner": self.learner.state_dict()}
        storage.write_checkpoint(
            self.path / folder.CHECKPOINT, state | {"standing": vars(standing)}
        )
        log.info("  ".join([*report, f"{speed:,.0f} tokens/s"]))

    def _compare_with_best(self, standing: Standing, value: float) -> None:
        value = value if self.task.higher_is_better else -value
        best = -np.inf if standing.best_score is None else standing.best_score
        standing.stale_epochs = 0 if value > best else standing.stale_epochs + 1
        if value >= best:  # A tie, usual on a small dev set, goes to the longer-trained model.
            standing.best_epoch, standing.best_score = standing.epoch, value
            standing.best_model = copy.deepcopy(self.model.state_dict())

    def _finish(self, standing: Standing, board: Board) -> None:
        if standing.best_model is not None:
            self.model.load_state_dict(standing.best_model)
        trained = TrainedModel(self.task, self.model)
        save_model(self.path / "model", trained, self.experiment.task, self.experiment.model)

        metrics: dict[str, Any] = {}
        (self.path / "predictions").mkdir(exist_ok=True)
        for split in ("dev", "test"):
            if data := self.data.get(split):
                predictions = self.model.predict(data)
                metrics[split] = score(self.task, data, predictions)
                board.scalars(f"final/{split}", metrics[split], standing.epoch)
                records = self.task.records(data, predictions)
                lines = "".join(json_line(record) + "\n" for record in records)
                write_text(self.path / "predictions" / f"{split}.jsonl", lines)
        metrics |= {"epochs": standing.epoch, "best_epoch": standing.best_epoch}
        metrics |= {"note": self.experiment.note} if self.experiment.note else {}
        metrics["seconds"] = time.perf_counter() - self.started
        folder.write_json(self.path / folder.METRICS, metrics)  # This marks the run as finished.
        (self.path / folder.CHECKPOINT).unlink(missing_ok=True)
