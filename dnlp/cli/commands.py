"""The commands other than `dnlp train` and `dnlp vectors`."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dnlp
from dnlp import catalog

if TYPE_CHECKING:
    from dnlp.run.saved import TrainedModel


def _open(args: Namespace) -> tuple["TrainedModel", dict[str, Any]]:
    """The model, and the settings to read the file with."""
    from dnlp.run.console import show_logs

    show_logs()
    columns = args.columns
    if columns and columns[0] in "[{":
        from dnlp.config import parse_overrides
        from dnlp.run.data_settings import Data
        from dnlp.run.factory import check_settings

        columns = parse_overrides([f"columns={columns}"])[0].value()
        check_settings(Data, {"columns": columns}, "--")
    reading = {"format": args.input_format, "columns": columns, "encoding": args.encoding}
    table = {key: getattr(args, key) for key in ("text", "label", "separator")}
    table["header"] = args.header and args.header == "true"
    reading |= {key: value for key, value in table.items() if value is not None}
    return dnlp.load(args.run, args.device, args.trust), reading


def run_predict(args: Namespace) -> None:
    model, reading = _open(args)
    for lines in model.predict_parts(args.file, args.format, args.decode, args.n_best, **reading):
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()


def run_evaluate(args: Namespace) -> None:
    model, reading = _open(args)
    metrics = model.evaluate(args.file, args.decode, **reading)
    if args.json:
        from dnlp.data.files import as_json

        print(as_json(metrics, indent=2))
    else:
        from dnlp.cli.tables import print_metrics

        print_metrics({"all": metrics})


def run_generate(args: Namespace) -> None:
    from dnlp.run.console import show_logs

    show_logs()
    sampling = {key: getattr(args, key) for key in ("max_tokens", "temperature", "top_k", "seed")}
    model = dnlp.load(args.run, args.device, args.trust)
    print(*model.generate(args.prompt, args.count, **sampling), sep="\n")


def run_export(args: Namespace) -> None:
    dnlp.load(args.run, "cpu", args.trust).export(args.file)


def run_compare(args: Namespace) -> None:
    from dnlp.cli.compare import print_comparisons
    from dnlp.run.console import show_logs

    show_logs()
    options = {
        key: getattr(args, key) for key in ("metric", "split", "baseline", "by_data", "trust")
    }
    print_comparisons(dnlp.compare(*args.words, **options), args.format)


def run_replicate(args: Namespace) -> None:
    from dnlp.cli.replicate import replicate

    replicate(args.words, args.quick)


def run_inspect(args: Namespace) -> None:
    if args.errors or args.split:
        from dnlp.cli.mistakes import print_mistakes

        return print_mistakes(
            Path(args.run).expanduser(), args.split, args.top, args.json, args.trust
        )
    description = dnlp.load(args.run, "cpu", args.trust).describe(args.top)
    if args.json:
        print(json.dumps(description, indent=2))
    else:
        from dnlp.cli.inspection import print_description

        print_description(description, args.top)


def run_list(args: Namespace) -> None:
    sections = {"Experiments (dnlp train NAME)": catalog.experiments()}
    for group, options in catalog.groups().items():
        sections["Data sets (data=NAME)" if group == "data" else f"{group}=NAME"] = options
    for title, entries in sections.items():
        print(title)
        for name, summary in entries.items():
            print(f"  {name:<28} {summary}")
        print()
