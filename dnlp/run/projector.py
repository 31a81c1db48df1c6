"""Word vectors for TensorBoard's projector."""

from pathlib import Path

from dnlp.data.files import escaped, write_text
from dnlp.data.vector_files import as_text
from dnlp.data.vectors import Vectors

_MOST_ROWS = 5000  # Beyond about this many, a browser is slow to draw them.
_ENTRY = """embeddings {{
  tensor_name: "{0}"
  tensor_path: "projector/{0}.tsv"
  metadata_path: "projector/{0}.labels.tsv"
}}
"""


def write(run: Path, tables: dict[str, Vectors]) -> None:
    (folder := run / "projector").mkdir(exist_ok=True)
    for name, vectors in tables.items():
        rows = as_text(vectors.matrix[:_MOST_ROWS], "\t", digits=4)
        # The projector skips a blank label, which would shift all that follow.
        labels = (escaped(x) if x.strip() else repr(x) for x in vectors.words[:_MOST_ROWS])
        write_text(folder / f"{name}.tsv", "".join(f"{row}\n" for row in rows))
        write_text(folder / f"{name}.labels.tsv", "".join(f"{label}\n" for label in labels))
    write_text(run / "projector_config.pbtxt", "".join(map(_ENTRY.format, tables)))
