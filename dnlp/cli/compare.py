"""`dnlp compare`'s tables."""

from collections.abc import Iterator, Sequence

from dnlp.cli.markup import Table
from dnlp.cli.tables import print_table
from dnlp.run.comparison import Comparison, Row
from dnlp.tasks import spreadsheet

_LEVEL = 0.05


def print_comparisons(comparisons: Sequence[Comparison], format: str) -> None:
    if format == "csv":
        return print(*_csv(comparisons), sep="\n")
    for i, table in enumerate(map(_table, comparisons)):
        print(end="\n" * bool(i))
        print_table(table) if format == "text" else print(getattr(table, format)())


def _keys(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row.system.settings))


def _table(comparison: Comparison) -> Table:
    rows, keys = comparison.rows, _keys(comparison.rows)
    digits = 2 if min(abs(row.mean) for row in rows) >= 10 else 3

    def between(ends: tuple[float, float] | None, sign: str = "") -> str:
        return " to ".join(f"{end:{sign}.{digits}f}" for end in ends or ())

    def cells(row: Row) -> list[str]:
        spread = "" if row.std is None else f" ± {row.std:.{digits}f}"
        own = [str(len(row.system.runs)), f"{row.mean:.{digits}f}{spread}", between(row.interval)]
        if row.p_holm is None:
            return [*own, "baseline" * (row.system is comparison.baseline), "", ""]
        p = f"{row.p_holm:.3f}" if row.p_holm >= 0.001 else "<0.001"
        gap = f"{row.difference:+.{digits}f}", between(row.difference_interval, "+")
        return [*own, *gap, p + " *" * (row.p_holm < _LEVEL)]

    header = ["seeds", f"{comparison.split} {comparison.metric}", "95% interval"]
    header += ["difference", "95% interval", "p"] * (len(rows) > 1)
    # A column for each setting while they are few, and otherwise one for them all.
    names = [[row.system.settings.get(key, "") for key in keys] for row in rows]
    if len(keys) > 2:
        keys, names = ["system"], [[row.system.name] for row in rows]
    body = [[*name, *cells(row)[: len(header)]] for name, row in zip(names, rows, strict=True)]
    numbers = range(len(keys), len(keys) + len(header))
    return Table([*keys, *header], body, numbers, list(_notes(comparison)))


def _notes(comparison: Comparison) -> Iterator[str]:
    if comparison.examples:
        yield (
            "Mean ± standard deviation over seeds. Intervals and tests are over seeds and "
            f"{comparison.examples:,} examples."
        )
    if comparison.tests:
        corrected = f", after Holm's correction for {comparison.tests} comparisons"
        yield f"* marks a paired p under {_LEVEL}{corrected * (comparison.tests > 1)}."
    if any(len(row.system.runs) == 1 for row in comparison.rows):
        yield "With one seed, they hold for that very model, and not for its settings."


def _csv(comparisons: Sequence[Comparison]) -> Iterator[str]:
    keys = _keys([row for comparison in comparisons for row in comparison.rows])
    header = ["split", "metric", "examples", "seeds", "mean", "std", "low", "high", "is_baseline"]
    header += ["difference", "difference_low", "difference_high", "p", "p_holm"]
    yield spreadsheet.row([*keys, *header])
    for own in comparisons:
        for row in own.rows:
            cells = [row.system.settings.get(key) for key in keys]
            figures = [own.split, own.metric, own.examples, len(row.system.runs), row.mean, row.std]
            figures += [*(row.interval or (None, None)), row.system is own.baseline, row.difference]
            figures += [*(row.difference_interval or (None, None)), row.p, row.p_holm]
            yield spreadsheet.row("" if x is None else x for x in [*cells, *figures])
