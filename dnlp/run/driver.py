"""The one driver: check an experiment, claim its folder, train its folds and model, save."""

import json
import logging
import shlex
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from dnlp import cores, processes
from dnlp.errors import UserError
from dnlp.models.base import word_vectors_of
from dnlp.processes import on_first
from dnlp.run import console, environment, folder, folds, projector, reuse, scored, splits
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
    """Run or resume an experiment. `label` names its folder if the config does not.

    Under `torchrun` every process runs this, but only the first touches the folder.
    """
    started = time.perf_counter()
    processes.join()
    experiment = Experiment(config, reuse.loaders())
    threads = experiment.threads or cores.share(processes.count_here())
    with console.recorded_log() as log_to, cores.limited(threads), ExitStack() as held:
        inputs = experiment.data.files().values()
        checksums = {
            x: environment.checksum_of(x, x in inputs) for x in dict.fromkeys(experiment.files)
        }
        if checksums != on_first(checksums.copy):
            raise UserError("This process has other data than the first. Give all the same files.")
        path = Path(experiment.run_dir).expanduser() if experiment.run_dir else None
        if path and on_first(folder.holds_finished, path, experiment.config, checksums):
            log.info(f"{path} is already finished, and is left as it is.")
            return Run(path.absolute())

        # Everything that a user's mistake can stop comes before the folder is made.
        task = experiment.task()
        source = splits.read_training_data(task, experiment.data)
        fold_of = splits.assign_folds(task, source["train"], experiment.data)
        training = _set_up(experiment, source, started)
        for note in experiment.notes:
            log.warning(note)

        def claim(path: Path) -> Path:
            described = environment.describe(training.model, checksums)
            held.enter_context(folder.claim(path, experiment.config, described))
            log_to(path / folder.LOG)
            return path

        place = on_first(lambda: claim(path or folder.new_folder(label)))
        if not on_first(folder.is_finished, place):  # Another run may have just finished it.
            log.info(f"Run folder: {place}")
            try:
                _run(training, place, source["train"], fold_of)
            except KeyboardInterrupt:
                words = ["dnlp", "train", str(place / folder.CONFIG), f"run_dir={place}"]
                log.info(f"Interrupted. Resume with: {shlex.join(words)}")
                raise
    return Run(place.absolute())


def _set_up(experiment: Experiment, source: Splits, started: float) -> Training:
    environment.reseed(experiment.seed, 0)
    task, learner = experiment.task(), experiment.learner()
    _check_task(task, experiment.model)
    data = splits.prepare(task, source, experiment.data, learner.needs_dev, experiment.origin)
    model = experiment.model(task=task, device=experiment.device)
    if experiment.origin:
        experiment.origin.pass_on_model(model)
    _check(model, learner, data)
    return Training(experiment, task, model, learner, data, started)


def _check_task(task: Any, model: Factory) -> None:
    is_ours = model.name.startswith("dnlp.") and type(task).__module__.startswith("dnlp.")
    if is_ours and not model.takes(task=task):
        raise UserError(
            f"{model.name.rpartition('.')[2]} is no model for {type(task).__name__}. Start from "
            "a ner/, tag/, segment/, parse/, lm/, embed/, induce/, topics/ or classify/ recipe; "
            "see `dnlp list`."
        )


def _check(model: Any, learner: Any, data: dict[str, Any]) -> None:
    name = getattr(learner, "name", type(learner).__name__)
    is_unfit = name in getattr(model, "unfit_learners", ())
    if is_unfit or not hasattr(model, getattr(learner, "needs", "predict")):
        raise UserError(
            f"learner={name} cannot train a {type(model).__name__}. "
            + getattr(model, "learner_advice", "Start from one of the recipes in `dnlp list`.")
        )
    if processes.count() > 1 and not getattr(learner, "shares_work", False):
        raise UserError(
            f"learner={name} cannot share its work between processes. Run it without torchrun."
        )
    for part in model, learner:
        if hasattr(part, "check"):
            part.check(data)


def _run(training: Training, path: Path, examples: Any, fold_of: np.ndarray | None) -> None:
    validated = {}
    if fold_of is not None:
        validated = _cross_validate(training, path, examples, fold_of)
        log.info("Training the model that is saved, on all the folds.")
    on_first(_save, training, path, validated | training.run(path))


def _save(training: Training, path: Path, metrics: dict[str, Any]) -> None:
    experiment = training.experiment
    trained = TrainedModel(training.task, training.model)
    save_model(path / "model", trained, experiment.task, experiment.model)
    _project(path, training.model)
    metrics |= {"note": " ".join(experiment.notes)} if experiment.notes else {}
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
    metric = whole.task.metric
    for fold, place in enumerate(places):
        if not on_first(_has_scores, place):
            parts = {"train": fold_of != fold, "test": fold_of == fold}
            source = {split: examples.select(np.flatnonzero(x)) for split, x in parts.items()}
            with console.quietly():
                metrics = _set_up(whole.experiment, source, time.perf_counter()).run(place)
            on_first(_mark_finished, place, folder.FOLD_METRICS, metrics)
        scores = on_first(_scores, place)
        log.info(f"fold {fold + 1}/{len(places)}  {metric} {rounded(metric, scores)}")
    return on_first(_sum_up, whole, path, places, fold_of)


def _has_scores(fold: Path) -> bool:
    files = fold / folder.FOLD_METRICS, scored.statistics_file(fold, "test")
    return all(map(Path.exists, files))


def _scores(fold: Path) -> dict[str, Any]:
    return json.loads((fold / folder.FOLD_METRICS).read_bytes())["test"]


def _sum_up(whole: Training, path: Path, places: list[Path], fold_of: np.ndarray) -> dict[str, Any]:
    summary = folds.summarize(list(map(_scores, places)))
    with closing(Board(path / "folds", whole.experiment.config, 0)) as board:
        board.results("cross_validation", summary["mean"], 0)
    names = ["cross_validation"] + ["test"] * ("test" not in whole.data)
    scored.write(path, names[-1], *scored.of_folds(places, fold_of))
    return dict(zip(names, [summary, summary["mean"]], strict=False))
