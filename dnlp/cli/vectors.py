"""`dnlp vectors`: its arguments, and its results on stdout."""

from argparse import ArgumentParser, Namespace
from typing import Any

import dnlp

_ACTIONS = {
    "similar": "list the nearest words to a word, or to the sum of several",
    "analogy": "A is to B as C is to what?",
    "odd-one-out": "name the word that is least like the others",
    "evaluate": "score the vectors on analogies and on rated pairs of words",
    "export": "write the vectors in word2vec's or GloVe's format",
    "plot": "draw words on a plane",
    "cluster": "write k-means clusters, for feature templates",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    every = [actions.add_parser(name, help=x, description=x) for name, x in _ACTIONS.items()]
    similar, analogy, odd, evaluate, export, plot, cluster = every
    for action in every:
        action.add_argument(
            "source", metavar="SOURCE", help="a run folder, or a GloVe or word2vec file"
        )
        action.add_argument("--trust", action="store_true", help="let the model run its own code")
        action.add_argument(
            "--documents", action="store_true", help="use a run's paragraph vectors, not its words"
        )
    for action in similar, odd:
        action.add_argument("words", nargs="+", metavar="WORD")
    for name in "abc":
        analogy.add_argument(name, metavar=name.upper())
    for action in similar, analogy:
        action.add_argument("--top", type=int, default=10, metavar="N", help="default: 10")
    for action in similar, analogy, odd, evaluate:
        action.add_argument("--json", action="store_true", help="print JSON")
    evaluate.add_argument(
        "files", nargs="*", metavar="FILE", help="or a folder; default: three standard sets"
    )
    evaluate.add_argument(
        "--limit", type=int, default=300_000, metavar="N", help="use the first N words: 300000"
    )
    evaluate.add_argument("--encoding", default="utf-8", help="of the files; default: utf-8")
    for action, example in (export, "out.txt or out.bin"), (plot, "out.png"), (cluster, "out.txt"):
        action.add_argument("file", metavar="FILE", help=f"a new file, such as {example}")
    export.add_argument(
        "--format", choices=["word2vec", "binary", "glove"], help="default: by the file's name"
    )
    plot.add_argument("words", nargs="*", metavar="WORD", help="default: the first words")
    plot.add_argument("--top", type=int, default=200, metavar="N", help="of those; default: 200")
    plot.add_argument("--method", choices=["pca", "tsne"], default="pca", help="default: pca")
    cluster.add_argument("--count", type=int, default=256, metavar="K", help="default: 256")


def take_words(args: Namespace, rest: list[str]) -> list[str]:
    """argparse leaves over the words or files that follow an option. Returns what else it left."""
    given = getattr(args, "words", getattr(args, "files", None))
    cut = rest.index("--") if "--" in rest else len(rest)
    if given is None or any(x.startswith("-") and x != "-" for x in rest[:cut]):
        return rest
    given += rest[:cut] + rest[cut + 1 :]
    return []


def run(args: Namespace) -> None:
    from dnlp.run.console import show_logs

    show_logs()
    vectors = dnlp.load_vectors(args.source, args.trust, args.documents)
    match args.action:
        case "similar":
            _show(vectors.similar(args.words, top=args.top), args.json)
        case "analogy":
            _show(vectors.analogy(args.a, args.b, args.c, args.top), args.json)
        case "odd-one-out":
            _show(vectors.odd_one_out(args.words), args.json)
        case "evaluate":
            _show(
                vectors.evaluate(*args.files, limit=args.limit, encoding=args.encoding), args.json
            )
        case "export":
            vectors.export(args.file, args.format)
        case "plot":
            vectors.plot(args.file, args.words, args.method, args.top)
        case "cluster":
            vectors.export_clusters(args.file, args.count)


def _show(result: Any, as_json: bool) -> None:
    from dnlp.data.files import escaped, json_line
    from dnlp.tasks.spreadsheet import inert

    if isinstance(result, list) and as_json:
        print(json_line([{"word": word, "cosine": round(x, 6)} for word, x in result]))
    elif as_json:
        print(json_line(result))
    elif isinstance(result, list):
        print("".join(f"{x:.4f}\t{inert(escaped(word))}\n" for word, x in result), end="")
    elif isinstance(result, str):
        print(escaped(result))
    else:
        from dnlp.cli.tables import print_sets

        print_sets(result["by_set"])
