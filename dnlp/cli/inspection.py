"""`dnlp inspect`'s report, on stdout."""

from itertools import islice
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_description(description: dict[str, Any], top: int) -> None:
    print(description["model"])
    for name, number in description["size"].items():
        print(f"  {name:<16} {number:>12,}")
    sections = {
        "Strongest features": {
            x: dict(pairs) for x, pairs in description.get("features", {}).items()
        },
        "Strongest transitions": description.get("transitions", {}),
    }
    for title, by_label in sections.items():
        table = Table("Label", box=box.SIMPLE_HEAD, show_edge=False)
        table.add_column("Weight", justify="right")
        table.add_column(title, overflow="fold")
        for label, weights in by_label.items():
            for row, (name, weight) in enumerate(islice(weights.items(), top)):
                # Text, so that a word such as [red] is not read as markup.
                table.add_row(Text("" if row else label), f"{weight:.3f}", Text(_printable(name)))
        if table.row_count:
            print()
            Console().print(table)


def _printable(text: str) -> str:
    """A word of the training data must not send control codes to the terminal."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)
