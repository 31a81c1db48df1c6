"""`dnlp`: parse the arguments, call a command, and report a user's mistake in a line or two."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dnlp.cli import commands, vectors
from dnlp.errors import UserError, suggest

_TRAIN_EXAMPLES = """examples:
  dnlp train
  dnlp train ner/crf data.train=my.conll data.test=other.conll run_dir=runs/mine
  dnlp train ner/lstm_crf data=conll2003 vectors=glove.6B.100d.txt
  dnlp train classify/svm data.train=reviews.csv data.text=body data.label=stars data.folds=10
  dnlp train embed/skipgram data.train=corpus.txt.gz run_dir=runs/vectors
  dnlp train -m ner/lstm_crf model/head=softmax,crf seed=0,1,2
  dnlp train ner/lstm_crf --cfg job

Hydra's other options, such as --cfg, --resolve and --info, work as usual."""
_FORMATS = ["text", "jsonl", "csv", "tsv", "columns", "conllu", "trees"]
_INPUT_FORMATS = [*_FORMATS, "fasttext", "label_first", "trec", "folders", "files"]
_INPUT_FORMATS += ["chars", "blanks"]
_COMMANDS = {
    "train": "run an experiment, or resume one",
    "predict": "label or score each input of a file with a trained model",
    "evaluate": "score a trained model on a labelled file",
    "compare": "group runs by their settings, and test the differences",
    "replicate": "run homeworks or papers against their expected figures",
    "generate": "draw text from a language model",
    "export": "write a count language model in ARPA format",
    "inspect": "show a model's size, strongest features or topics, or a run's mistakes",
    "vectors": "query, score, export or plot word vectors",
    "list": "show the experiments, data sets and config options",
}


def _column(word: str) -> str | int:
    return int(word) if word.removeprefix("-").isdecimal() else word


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dnlp", description="Train and use NLP models.")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    train, predict, evaluate, compare, replicate, generate, export, inspect, of_vectors, _ = (
        subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        for name, summary in _COMMANDS.items()
    )
    vectors.add_arguments(of_vectors)
    train.usage = "dnlp train [-m] [EXPERIMENT] [KEY=VALUE ...]"
    train.epilog, train.formatter_class = _TRAIN_EXAMPLES, argparse.RawDescriptionHelpFormatter
    train.add_argument("words", nargs="*", metavar="EXPERIMENT", help="a name or a YAML file")
    train.add_argument("-m", "--multirun", action="store_true", help="sweep over a,b,c values")

    replicate.usage = "dnlp replicate [--quick] SET ... [KEY=VALUE ...]"
    replicate.add_argument(
        "words", nargs="+", metavar="SET", help="hw1 to hw5, papers, or an experiment"
    )
    replicate.add_argument("--quick", action="store_true", help="a short trial, with no results")
    compare.add_argument(
        "words", nargs="+", metavar="RUN", help="a run folder, or a folder of them"
    )
    compare.add_argument("--metric", help="such as recall or by_type.PER.f1; default: the task's")
    compare.add_argument("--baseline", help="a run folder or settings; default: the best system")
    compare.add_argument("--by-data", action="store_true", help="make a table for each data set")
    compare.add_argument("--format", choices=["text", "markdown", "latex", "csv"], default="text")
    for command, usual in (compare, "test, or else dev"), (inspect, "dev, or else test"):
        command.add_argument("--split", choices=["dev", "test"], help=f"default: {usual}")
    inspect.add_argument("--errors", action="store_true", help="sort the run's mistakes by kind")

    for command in predict, evaluate, generate, export, inspect:
        command.add_argument("run", metavar="RUN", help="a run folder, its model/, or a .arpa file")
    for command in predict, evaluate, generate, export, inspect, compare:
        command.add_argument("--trust", action="store_true", help="let the model run its own code")
    for command in predict, evaluate:
        command.add_argument(
            "file", metavar="FILE", help="a file or a folder, or - for standard input"
        )
        command.add_argument(
            "--input-format",
            choices=_INPUT_FORMATS,
            metavar="NAME",
            help=f"one of {', '.join(_INPUT_FORMATS)}; default: by the file's name",
        )
        for name in "text", "label":
            command.add_argument(
                f"--{name}", type=_column, metavar="COLUMN", help="its name or index in a table"
            )
        command.add_argument("--header", choices=["true", "false"], help="whether a table has one")
        command.add_argument("--separator", help="of a table's cells; default: as its rows show")
        command.add_argument("--columns", help="as data.columns; default: as in training")
        command.add_argument("--encoding", default="utf-8", help="default: utf-8")
        command.add_argument(
            "--decode",
            choices=["viterbi", "posterior", "greedy"],
            help="default: the model's",
        )
    for command in predict, evaluate, generate:
        command.add_argument("--device", default="auto", help="default: CUDA if there is one")
    generate.add_argument("--prompt", default="", metavar="TEXT", help="the start of each line")
    generate.add_argument("--count", type=int, default=5, metavar="N", help="of lines; default: 5")
    generate.add_argument(
        "--max-tokens", type=int, default=200, metavar="N", help="for each line; default: 200"
    )
    generate.add_argument(
        "--temperature", type=float, default=1.0, metavar="T", help="0 is greedy; default: 1"
    )
    generate.add_argument("--top-k", type=int, metavar="K", help="draw from the K likeliest units")
    generate.add_argument("--seed", type=int, help="default: a new one each time")
    export.add_argument("file", metavar="FILE", help="a new file, such as model.arpa or .arpa.gz")
    predict.add_argument(
        "--format", choices=[*_FORMATS, "kaggle"], help="default: that of the input"
    )
    predict.add_argument(
        "--n-best", type=int, metavar="N", help="list the N best taggings or classes, as jsonl"
    )
    inspect.add_argument(
        "--top", type=int, default=5, metavar="N", help="for each label or kind; default: 5"
    )
    for command in evaluate, inspect:
        command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    return parser


def _run(argv: Sequence[str]) -> None:
    parser = _parser()
    if argv and not argv[0].startswith("-") and argv[0] not in _COMMANDS:
        raise UserError(f"There is no command '{argv[0]}'. {suggest(argv[0], _COMMANDS)}")
    args, rest = parser.parse_known_args(argv)
    rest = vectors.take_words(args, rest) if args.command == "vectors" else rest
    if args.command in ("compare", "replicate"):  # Their words may lie on both sides of an option.
        args.words += [word for word in rest if not word.startswith("-")]
        rest = [word for word in rest if word.startswith("-")]
    if rest and argv[0] != "train":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if args.command in ("train", "replicate") or getattr(args, "trust", False):
        sys.path.append(str(Path.cwd()))  # For a `_target_` in the user's own module.
    if args.command == "train":
        from dnlp.cli.train import train

        train(argv[1:])
    elif args.command == "vectors":
        vectors.run(args)
    elif args.command:
        getattr(commands, f"run_{args.command}")(args)
    else:
        parser.print_help()


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        _run(sys.argv[1:] if argv is None else list(argv))
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`. Keep Python from flushing again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
