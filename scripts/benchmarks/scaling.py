"""How training's time and memory grow with the corpus, a sentence's length and the tag set."""

import re
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from benchmarks.footprint import footprint, train_quietly
from dnlp.data.named import locate

# The same number of passes at every size.
_PASSES = {"learner.epochs": 1, "learner.iterations": 10, "learner.tolerance": 0}
RECIPES = {
    "ner/hmm": {},
    "ner/perceptron": {"learner.epochs": 5},
    "ner/crf": _PASSES,
    "ner/semi_crf": _PASSES,
}


def run(args: Namespace) -> None:
    original = locate("named:conll2003/eng.train")
    text = original.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        files = {"CoNLL-2003": original}
        for name, make in {
            "ten times": _tenfold,
            "5,000 a sentence": _long,
            "401 tags": _fine,
        }.items():
            files[name] = Path(folder, f"{len(files)}.conll")
            files[name].write_text(make(text), "utf-8")
        for recipe, settings in RECIPES.items():
            work = partial(train_quietly, recipe, settings | {"task.repair": True}, folder)
            for name, path in files.items():
                cost = footprint(work, path)
                print(
                    f"{recipe:<16}{name:<18}{cost.seconds:7.1f} s{cost.growth:7.0f} MB", flush=True
                )


def _tenfold(text: str) -> str:
    """Each copy has its own spelling of every word over five letters, so features grow too."""
    return "".join(
        re.sub(r"(?m)^(\w{3})(?=\w{3})", rf"\1{letter}", text) for letter in "abcdefghij"
    )


def _long(text: str) -> str:
    lines = [line for line in text.split("\n") if line.strip() and "DOCSTART" not in line]
    return "\n\n".join("\n".join(lines[i : i + 5000]) for i in range(0, len(lines), 5000))


def _fine(text: str) -> str:
    """A hundred types of span: each of the four, by its document's number modulo 25."""
    documents = text.split("-DOCSTART-")
    return "-DOCSTART-".join(
        re.sub(r"(?m)(PER|LOC|ORG|MISC)$", rf"\g<1>{i % 25}", x) for i, x in enumerate(documents)
    )
