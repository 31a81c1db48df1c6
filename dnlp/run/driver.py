"""The one driver: check an experiment, claim its folder, train its folds and model, save."""

import hashlib
import json
import logging
import shlex
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data import named
from dnlp.data.archives import data_files
from dnlp.data.files import checksum, write_text
from dnlp.errors import UserError
from dnlp.models.base import word_vectors_of
from dnlp.run import console, environment, folder, folds, projector, reuse, splits
from dnlp.run.board import Board
from dnlp.run.experiment import Experiment
from dnlp.run.factory import Factory
from dnlp.run.folder import Run
from dnlp.run.saved import TrainedModel, save_model
from dnlp.run.splits import Splits
from dnlp.run.training import Training
from dnlp.tasks.base import rounded

log = logging.getLogger(__name__)


def train(config: dict[str, Any], label: str = "run") -> Run:
    """Run or resume an experiment. `label` names its folder if the config does not."""
    started = time.perf_counter()
    experiment = Experiment(config, reuse.loaders())
    with console.recorded_log() as log_to, cores.limited(experiment.threads):
        inputs = experiment.data.files().values()
        checksums = {x: _checksum(x, x in inputs) for x in dict.fromkeys(experiment.files)}
        path = Path(experiment.run_dir).expanduser() if experiment.run_dir else None
        if path:
            folder.check_reusable(path, experiment.config, checksums)
            if folder.is_finished(path):
                log.info(f"{path} is already finished, and is left as it is.")
                return Run(path.absolute())

        # Everything that a user's mistake can stop comes before the folder is made.
        task = experiment.task()
        source = splits.read_training_data(task, experiment.data)
        fold_of = splits.assign_folds(task, source["train"], experiment.data)
        training = _set_up(experiment, source, started)
        if experiment.note:
            log.warning(experiment.note)

        path = path or folder.new_folder(label)
        with folder.claim(path, experiment.config, environment.describe(training.model, checksums)):
            if not folder.is_finished(path):  # Another process may have just finished it.
                log_to(path / folder.LOG)
                log.info(f"Run folder: {path}")
                try:
                    _run(training, path, source["train"], fold_of)
                except KeyboardInterrupt:
                    words = ["dnlp", "train", str(path / folder.CONFIG), f"run_dir={path}"]
                    log.info(f"Interrupted. Resume with: {shlex.join(words)}")
                    raise
    return Run(path.absolute())


def _checksum(reference: str, is_data: bool) -> str:
    """For a folder, those of its files. In data, their names are labels and count too."""
    if is_data and (root := named.locate(reference)).is_dir():
        listing = [(path.relative_to(root).as_posix(), checksum(path)) for path in data_files(root)]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    return " ".join(map(checksum, named.locate_all(reference)))


def _set_up(experiment: Experiment, source: Splits, started: float) -> Training:
    environment.reseed(experiment.seed, 0)
    task, learner = experiment.task(), experiment.learner()
    _check_task(task, experiment.model)
    data = splits.prepare(task, source, experiment.data, learner.needs_dev)
    model = experiment.model(task=task, device=experiment.device)
    _check(model, learner, data)
    return Training(experiment, task, model, learner, data, started)


def _check_task(task: Any, model: Factory) -> None:
    is_ours = model.name.startswith("dnlp.") and type(task).__module__.startswith("dnlp.")
    if is_ours and not model.takes(task=task):
        raise UserError(
            f"{model.name.rpartition('.')[2]} is no model for {type(task).__name__}. Start from "
            "a ner/, tag/, segment/, lm/, embed/, induce/ or classify/ recipe; see `dnlp list`."
        )


def _check(model: Any, learner: Any, data: dict[str, Any]) -> None:
    name = getattr(learner, "name", type(learner).__name__)
    is_unfit = name in getattr(model, "unfit_learners", ())
    if is_unfit or not hasattr(model, getattr(learner, "needs", "predict")):
        raise UserError(
            f"learner={name} cannot train a {type(model).__name__}. "
            + getattr(model, "learner_advice", "Start from one of the recipes in `dnlp list`.")
        )
    for part in model, learner:
        if hasattr(part, "check"):
            part.check(data)


def _run(training: Training, path: Path, examples: Any, fold_of: np.ndarray | None) -> None:
    experiment, validated = training.experiment, {}
    if fold_of is not None:
        validated = _cross_validate(training, path, examples, fold_of)
        log.info("Training the model that is saved, on all the folds.")
    metrics = validated | training.run(path)
    trained = TrainedModel(training.task, training.model)
    save_model(path / "model", trained, experiment.task, experiment.model)
    _project(path, training.model)
    metrics |= {"note": experiment.note} if experiment.note else {}
    metrics["seconds"] = time.perf_counter() - training.started
    _mark_finished(path, folder.METRICS, metrics)


def _project(path: Path, model: Any) -> None:
    if words := word_vectors_of(model):
        has_documents = hasattr(model, "document_vectors")
        documents = {"documents": model.document_vectors()} if has_documents else {}
        projector.write(path, {"words": words} | documents)


def _mark_finished(path: Path, name: str, metrics: dict[str, Any]) -> None:
    folder.write_json(path / name, metrics)
    (path / folder.CHECKPOINT).unlink(missing_ok=True)


def _cross_validate(
    whole: Training, path: Path, examples: Any, fold_of: np.ndarray
) -> dict[str, Any]:
    """Train once without each fold, and score on it. With no test data, the mean is `test`."""
    places = [path / "folds" / str(fold + 1) for fold in range(fold_of.max() + 1)]
    scores, metric = [], whole.task.metric
    for fold, place in enumerate(places):
        if not (place / folder.FOLD_METRICS).exists():
            place.mkdir(parents=True, exist_ok=True)
            parts = {"train": fold_of != fold, "test": fold_of == fold}
            source = {split: examples.select(np.flatnonzero(x)) for split, x in parts.items()}
            with console.quietly():
                metrics = _set_up(whole.experiment, source, time.perf_counter()).run(place)
            _mark_finished(place, folder.FOLD_METRICS, metrics)
        scores.append(json.loads((place / folder.FOLD_METRICS).read_bytes())["test"])
        log.info(f"fold {fold + 1}/{len(places)}  {metric} {rounded(metric, scores[-1])}")

    summary = folds.summarize(scores)
    with closing(Board(path / "folds", whole.experiment.config, 0)) as board:
        board.results("cross_validation", summary["mean"], 0)
    names = ["cross_validation"] + ["test"] * ("test" not in whole.data)
    lines = folds.in_input_order([x / "predictions" / "test.jsonl" for x in places], fold_of)
    (path / "predictions").mkdir(exist_ok=True)
    write_text(path / "predictions" / f"{names[-1]}.jsonl", lines)
    return dict(zip(names, [summary, summary["mean"]], strict=False))
