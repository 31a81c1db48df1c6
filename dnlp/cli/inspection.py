"""`dnlp inspect`'s report, on stdout."""

from itertools import islice
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from dnlp.cli.tables import print_topics, printable


def print_description(description: dict[str, Any], top: int) -> None:
    print(description["model"])
    for name, number in description["size"].items():
        print(f"  {name:<16} {number:>12,}")
    for name, weight in description.get("parts", {}).items():
        print(f"  weight {weight:.3f} for {printable(name)}")
    if topics := description.get("topics"):
        print()
        print_topics(topics)
    sections = {
        ("Strongest features", "Weight"): description.get("features", {}),
        ("Features with the highest odds", "Log-odds"): description.get("log_odds", {}),
        ("Most informative features", "Bits"): {"any": description.get("information_gain", [])},
        ("Strongest transitions", "Weight"): description.get("transitions", {}),
    }
    for (title, unit), by_label in sections.items():
        table = Table("Label", box=box.SIMPLE_HEAD, show_edge=False)
        table.add_column(unit, justify="right")
        table.add_column(title, overflow="fold")
        for label, weights in by_label.items():
            for row, (name, weight) in enumerate(islice(dict(weights).items(), top)):
                table.add_row(printable("" if row else label), f"{weight:.3f}", printable(name))
        if table.row_count:
            print()
            Console().print(table)
