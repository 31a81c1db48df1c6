"""A mixture of saved language models, which holds a copy of each and so outlives them."""

import logging
from pathlib import Path
from typing import Any

from dnlp.errors import UserError
from dnlp.models.language.mixture import Mixture
from dnlp.run.factory import TARGET
from dnlp.run.saved import load_model
from dnlp.tasks.language import TextTask
from dnlp.tasks.spacing import Spacing

log = logging.getLogger(__name__)


def of_runs(
    task: TextTask, runs: list[str] | None, trust: bool = False, device: str = "auto"
) -> Mixture:
    """`runs` are run folders, their `model/` or ARPA files. The task takes their vocabulary."""
    if not runs:
        raise UserError("name the models to mix, as in 'model.runs=[runs/ngram,runs/lstm]'")
    # Numbered, since two folders may have one name.
    loaded: dict[str, Any] = {
        f"{i} {Path(run).name}": load_model(Path(run), device, trust)
        for i, run in enumerate(runs, 1)
    }
    for run, part in zip(runs, loaded.values(), strict=True):
        if not isinstance(part.task, TextTask):
            raise UserError(f"{run} is not a language model")
        if isinstance(part.task, Spacing) and not isinstance(task, Spacing):
            raise UserError(f"{run} restores spaces, so mix it with task=spacing")
        first = next(iter(loaded.values())).task.units
        if odd := set(part.task.units.names) ^ set(first.names):
            raise UserError(
                f"{runs[0]} and {run} do not share a vocabulary: only one has '{min(odd)}'. Train "
                "both on one text, with a data.dev so that neither holds lines out, and with the "
                "same task.units, task.min_count and task.max_words"
            )
    # An ARPA file has no counts, and does not say what kind of unit it has.
    task.units = max((part.task.units for part in loaded.values()), key=lambda x: x.counts.sum())
    log.info(f"The mixture takes its parts' vocabulary of {len(task.units):,} {task.units.noun}.")
    mixture: Any = Mixture(task, {name: lambda x=x, **_: x.model for name, x in loaded.items()})
    parts = {name: part.spec for name, part in loaded.items()}
    mixture.saved_spec = {TARGET: f"{Mixture.__module__}.Mixture", "parts": parts}
    return mixture
