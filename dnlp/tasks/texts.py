"""The input of classifiers and topic models: whole texts, from tables, lines or folders."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from dnlp.data import documents as reading
from dnlp.data.documents import Documents
from dnlp.errors import UserError
from dnlp.features.words import Splitting, WordIndex


class OfTexts:
    """Reads later files as the training file was laid out, and numbers their words."""

    data_keys = ("text", "label", "header", "separator", "keep_blank", "relabel", "phrases")

    def __init__(self, tokenizer: Splitting, lowercase: bool) -> None:
        self.vocabulary = WordIndex(tokenizer, lowercase)
        self.labels: list[str] = []
        self.layout: dict[str, Any] = {}  # Of the training file.

    def state_dict(self) -> dict[str, Any]:
        state = {"labels": self.labels, "layout": self.layout}
        return state | {"vocabulary": self.vocabulary.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.labels, self.layout = state["labels"], state["layout"]
        self.vocabulary.load_state_dict(state["vocabulary"])

    def _remember(self, train: Documents) -> None:
        self.layout = {x: place for x, place in train.layout.items() if place is not None}
        self.layout |= {"format": train.format}

    def _settings(self, labelled: bool, given: Mapping[str, Any]) -> reading.Settings:
        if given.get("columns") is not None:
            raise UserError(
                "The columns of texts are named by data.text and data.label when training, and "
                "otherwise by --text and --label."
            )
        keys = ("encoding", "text", "label", "header", "separator", "keep_blank")
        own = {key: given[key] for key in keys if given.get(key) is not None}
        return reading.Settings(labelled, classes=self.labels, remembered=self.layout, **own)

    def stream(self, path: str | Path, **settings: Any) -> Iterator[Documents]:
        return reading.stream(path, settings.get("format"), self._settings(False, settings))

    def from_inputs(self, inputs: Sequence[Any]) -> Documents:
        if all(map(isinstance, inputs, repeat(str))):
            return Documents(list(inputs))
        return Documents([_as_text(index, given) for index, given in enumerate(inputs)])


def _as_text(index: int, given: Any) -> str:
    item = given.get("text", given.get("tokens")) if isinstance(given, dict) else given
    if isinstance(item, str):
        return item
    if isinstance(item, Sequence | np.ndarray) and all(isinstance(x, str) for x in item):
        return " ".join(item)
    raise UserError(
        f"Input {index} is not a text, a list of tokens or a dict with 'text': {given!r}"
    )
