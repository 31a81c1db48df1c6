"""What the driver asks of a model."""

from typing import Any, Protocol

from dnlp.data.vectors import Vectors


class Model(Protocol):
    """Built as `Model(task=task, device=device, **settings)`. It need not be an `nn.Module`.

    It may also have `check(splits)`, to refuse or warn of data before training; `describe(top)` and
    `named_transitions()`, for `dnlp inspect`; `inherit(old)`, to start from a saved model;
    `uses_decoder`, if `predict` takes the keywords of a `Decoder`; `ranks_classes`, if it takes
    `n_best`; and `word_vectors()`, for `dnlp vectors`.
    """

    def predict(self, data: Any) -> Any:
        """Predictions for the task's data, in the form that the task scores and writes."""

    def state_dict(self) -> dict[str, Any]:
        """Arrays, tensors and JSON values, in dicts and lists."""

    def load_state_dict(self, state: dict[str, Any], /) -> Any: ...


def word_vectors_of(model: Any) -> Vectors | None:
    return model.word_vectors() if hasattr(model, "word_vectors") else None


def transitions_of(model: Any) -> dict[str, dict[str, float]] | None:
    return model.named_transitions() if hasattr(model, "named_transitions") else None
