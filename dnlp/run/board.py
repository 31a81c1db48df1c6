"""TensorBoard events, written without importing torch."""

import json
import textwrap
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from dnlp.run import confusion
from dnlp.run.folder import as_yaml, flatten


class Board:
    """Opened after `epochs_done` epochs; later events of a killed attempt are superseded."""

    def __init__(self, folder: Path, config: dict[str, Any], epochs_done: int) -> None:
        self._writer = EventFileWriter(str(folder))
        self._write(epochs_done + 1, session_log=SessionLog(status=SessionLog.START))
        if epochs_done == 0:
            hparams = {
                key: value if isinstance(value, str | int | float) else json.dumps(value)
                for key, value in flatten(config).items()
            }
            self._write(0, summary=hparams_pb(hparams))
            self.text("config", as_yaml(config), 0)

    def text(self, tag: str, text: str, step: int) -> None:
        # Indented, it is a code block, so nothing in it is read as Markdown or HTML.
        self._write(step, summary=text_pb(tag, textwrap.indent(text, "    ")))

    def _write(self, step: int, **content: Any) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, **content))

    def scalars(self, group: str, values: dict[str, Any], epoch: int) -> None:
        """Write the floats among `values`. Its integers are counts, which never change."""
        floats = [
            Summary.Value(tag=f"{group}/{name}", simple_value=value)
            for name, value in flatten(values).items()
            if isinstance(value, float)
        ]
        self._write(epoch, summary=Summary(value=floats))
        self._writer.flush()

    def results(self, group: str, metrics: dict[str, Any], epoch: int) -> None:
        """Scalars, and the confusion matrix if there is one."""
        if counts := metrics.get("confusion"):
            png, width, height = confusion.as_png(counts)
            image = Summary.Image(
                width=width, height=height, colorspace=3, encoded_image_string=png
            )
            self._write(
                epoch, summary=Summary(value=[Summary.Value(tag=f"{group}/confusion", image=image)])
            )
            self.text(f"{group}/confusion_table", confusion.as_table(counts), epoch)
        self.scalars(group, metrics, epoch)

    def close(self) -> None:
        self._writer.close()
