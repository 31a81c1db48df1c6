"""TensorBoard events, written and read without importing torch."""

import json
import textwrap
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from dnlp.data.files import escaped
from dnlp.run import grids
from dnlp.run.folder import as_yaml, flatten
from dnlp.tasks.mistakes import NO_SPAN, Review

_BINS, _WORST, _LINE, _LONGEST_TEXT = 30, 20, 100, 1000
_BY_LABEL = ("by_type", "by_class")


class Board:
    """Opened after `epochs_done` epochs; later events of a killed attempt are superseded."""

    def __init__(self, folder: Path, config: dict[str, Any], epochs_done: int) -> None:
        self._writer = EventFileWriter(str(folder))
        self._write(epochs_done + 1, session_log=SessionLog(status=SessionLog.START))
        if epochs_done == 0:
            hparams = {
                key: value if isinstance(value, str | int | float) else json.dumps(value)
                for key, value in flatten(config).items()
                if value is not None
            }
            self._write(0, summary=hparams_pb(hparams, trial_id=""))  # Named as its run is.
            self.text("config", as_yaml(config), 0)

    def _write(self, step: int, **content: Any) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, **content))

    def text(self, tag: str, text: str, step: int) -> None:
        # Indented, it is a code block, so nothing in it is read as Markdown or HTML.
        self._write(step, summary=text_pb(tag, textwrap.indent(text, "    ")))

    def picture(self, tag: str, picture: grids.Picture, step: int) -> None:
        png, width, height = picture
        image = Summary.Image(width=width, height=height, colorspace=3, encoded_image_string=png)
        self._write(step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def scalars(self, group: str, values: dict[str, Any], epoch: int) -> None:
        """Write the floats among `values`. Its integers are counts, which never change."""
        floats = []
        for name, value in flatten(values).items():
            if isinstance(value, float):
                # HParams shows the first tags in the alphabet, which should be the overall ones.
                tag = "per_label/" * name.startswith(_BY_LABEL) + f"{group}/{name}"
                floats.append(Summary.Value(tag=tag, simple_value=value))
        self._write(epoch, summary=Summary(value=floats))
        self._writer.flush()

    def histograms(self, samples: dict[str, np.ndarray], epoch: int) -> None:
        found = [Summary.Value(tag=tag, histo=_histogram(x)) for tag, x in samples.items()]
        if found:
            self._write(epoch, summary=Summary(value=found))

    def results(
        self, group: str, metrics: dict[str, Any], epoch: int, review: Review | None = None
    ) -> None:
        """Scalars and, if there are labels, each one's scores and their confusion matrix."""
        labels = metrics if "confusion" in metrics or not review else _by_label(review, metrics)
        if counts := labels.get("confusion"):
            self.picture(f"{group}/confusion", grids.confusion_picture(counts), epoch)
            self.text(f"{group}/confusion_table", grids.confusion_table(counts), epoch)
        for name in filter(labels.get, _BY_LABEL):
            self.text(f"{group}/by_label", grids.scores_table(labels[name]), epoch)
        self.scalars(group, metrics, epoch)

    def mistakes(self, tag: str, review: Review, epoch: int) -> None:
        lines = [", ".join(f"{n} {escaped(x)}" for x, n in islice(review.kinds.items(), 4))]
        for kind, example, *texts in islice(review.worst(), _WORST):
            lines += "", f"Example {example + 1}: {escaped(kind)}"
            for name, text in zip(("gold:      ", "predicted: "), texts, strict=True):
                text = escaped(text[:_LONGEST_TEXT]) + " ..." * (len(text) > _LONGEST_TEXT)
                lines += textwrap.wrap(text, _LINE, initial_indent=name, subsequent_indent=" " * 11)
        self.text(tag, "\n".join(lines).strip() or "Nothing is wrong.", epoch)

    def close(self) -> None:
        self._writer.close()


def _by_label(review: Review, metrics: dict[str, Any]) -> dict[str, Any]:
    """A tagger's scores for each span type or tag, and its confusion matrix."""
    if not review.outcomes:
        return {}
    found = review.by_label()
    tags = {
        tag: {name.replace("texts", "tokens"): x for name, x in own.items()}
        for tag, own in found["by_class"].items()
        if tag != NO_SPAN
    }
    return {"confusion": found["confusion"], "by_type": metrics.get("by_type", tags)}


def _histogram(values: np.ndarray) -> HistogramProto:
    values = values[np.isfinite(values)].astype(np.float64)
    counts, edges = np.histogram(values, _BINS)
    return HistogramProto(
        min=edges[0],
        max=edges[-1],
        num=len(values),
        sum=values.sum(),
        sum_squares=np.square(values).sum(),
        bucket_limit=edges[1:],
        bucket=counts,
    )


def curves(folder: Path) -> dict[str, dict[int, float]]:
    """Each scalar of a run, by epoch."""
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    found: dict[str, dict[int, float]] = defaultdict(dict)
    for path in sorted(folder.glob("events.out.*")):
        for event in LegacyEventFileLoader(str(path)).Load():
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    found[value.tag][event.step] = value.simple_value
    return dict(found)
