"""Reading an experiment's data, and cutting it into splits and folds."""

import logging
from typing import Any, cast

import numpy as np

from dnlp.data import named
from dnlp.errors import UserError
from dnlp.run.data_settings import Data, check_keys
from dnlp.run.tuning import Origin
from dnlp.tasks.base import Task

log = logging.getLogger(__name__)

Splits = dict[str, Any]  # The task's data, under `train` and perhaps `dev` and `test`.
_PASSAGES, _MOST_DEV_LINES = 20, 10_000  # For running text.


def _read(task: Task, file: str, settings: Data, limit: int | None) -> Any:
    data = task.read(named.locate(file), **settings.reading())
    if not (limit and hasattr(data, "select") and len(data) > limit):
        return data
    if getattr(task, "keeps_order", False):
        return data.select(np.arange(limit))
    rng = np.random.default_rng(settings.split_seed)  # A file may be sorted by class.
    return data.select(np.sort(rng.permutation(len(data))[:limit]))


def read_training_data(task: Task, settings: Data) -> Splits:
    """The training file, less any share of it that is to be the test set."""
    check_keys(task, settings.reading(), "data.")
    if str(settings.train).startswith(f"{named.PREFIX}sample/"):
        log.info("Using the bundled sample, which is model-written and only for trying dnlp.")
    splits = {"train": _read(task, str(settings.train), settings, settings.limit)}
    if settings.test_holdout:
        splits = _hold_out(task, splits, "test", settings.test_holdout, settings)
    return splits


def prepare(
    task: Task, splits: Splits, settings: Data, needs_dev: bool, origin: Origin | None = None
) -> Splits:
    """Fit the task, and add each split that is missing but has a file or must be held out."""
    reading = settings.reading()
    holds_out_dev = needs_dev and not settings.dev and settings.holdout > 0
    if origin:
        origin.refuse_seen(settings, holds_out_dev)
    if holds_out_dev:
        splits = _hold_out(task, splits, "dev", settings.holdout, settings)
    if hasattr(task, "expand"):
        splits = splits | {"train": task.expand(splits["train"], **reading)}
    task.fit(splits["train"], **reading)
    if origin:
        origin.pass_on_task(task)
    files = {split: file for split, file in settings.files().items() if split not in splits}
    limit = settings.scored_limit
    splits = splits | {split: _read(task, x, settings, limit) for split, x in files.items()}
    if "test" not in splits and getattr(task, "is_scored", lambda _: False)(splits["train"]):
        log.info("There is no data.test, so the training data is scored. Its tags are not learned.")
        splits["test"] = splits["train"]
    for split in "dev", "test":
        if split in splits:
            task.check(splits[split])
    return splits


def _shuffled(task: Task, data: Any, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The examples by stratum, and in random order within each; and the size of each."""
    strata = task.strata(data) if hasattr(task, "strata") else np.zeros(len(data), np.int64)
    order = np.random.default_rng(seed).permutation(len(data))
    return order[np.argsort(strata[order], kind="stable")], np.bincount(strata)


def _hold_out(task: Task, splits: Splits, split: str, share: float, settings: Data) -> Splits:
    """Take the same share of each stratum, but never its last example."""
    train = splits["train"]
    size, key = max(1, round(share * len(train))), "holdout" if split == "dev" else "test_holdout"
    if is_running := getattr(task, "keeps_order", False):
        size, strata = min(size, _MOST_DEV_LINES) if split == "dev" else size, 1
    else:
        order, sizes = _shuffled(task, train, settings.split_seed)
        strata = len(sizes)
    if size > len(train) - strata:
        hint = "Are blank lines missing between sentences? If not, set"
        raise UserError(
            f"{settings.train}: {len(train)} example(s) are too few to hold out any. "
            f"{'Set' if is_running or hasattr(task, 'strata') else hint} data.{split} or "
            f"data.{key}=0."
        )
    log.info(f"There is no data.{split}, so {size:,} of {len(train):,} examples are held out.")
    if is_running:
        held = _passages(len(train), size, settings.split_seed)
        return splits | {split: train.select(held), "train": train.select(~held)}
    turns = np.concatenate([np.append((np.arange(n - 1) + 0.5) / n, 1) for n in sizes])
    held, kept = np.split(order[np.argsort(turns, kind="stable")], [size])
    return splits | {split: train.select(np.sort(held)), "train": train.select(np.sort(kept))}


def _passages(lines: int, size: int, seed: int) -> np.ndarray:
    """True on `size` of the lines, which lie in a few runs drawn from all over the text."""
    length, mask = -(-size // _PASSAGES), np.zeros(lines, bool)
    for start in np.random.default_rng(seed).permutation(-(-lines // length)) * length:
        passage = mask[start : start + min(length, size)]
        passage[:], size = True, size - len(passage)
    return mask


def assign_folds(task: Task, data: Any, settings: Data) -> np.ndarray | None:
    """Each example's fold. Dealt like cards, so that every stratum is spread evenly."""
    if not (folds := settings.folds):
        return None
    if getattr(task, "is_unsupervised", False):
        log.info("No labels are learned, so there is no cross-validation.")
        return None
    if folds > len(data):
        raise UserError(f"{settings.train}: {len(data)} example(s) cannot fill data.folds={folds}.")
    order, sizes = _shuffled(task, data, settings.split_seed)
    fold_of = np.argsort(order) % folds
    if len(sizes) > 1:
        strata = cast(Any, task).strata(data)
        if any(np.ptp(strata[fold_of != fold]) == 0 for fold in range(folds)):
            raise UserError(
                f"{settings.train}: a class has only one text, so a fold would be left with one "
                "class to train on. Add texts, or set data.folds=null."
            )
    return fold_of
