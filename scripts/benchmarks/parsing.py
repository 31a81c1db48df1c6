"""Whole parsing, from strings to bracketed trees, of WSJ sentences of up to 40 words."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import dnlp
from benchmarks.timing import median_seconds, report_command
from dnlp.data.named import locate

# Speed depends on a model's size, and little on how long it was trained.
BRIEFLY = {"parse/lstm_crf": ["learner.epochs=1"], "parse/crf": ["learner.epochs=1"]}


def run(args: Namespace) -> None:
    for recipe, settings in BRIEFLY.items():
        with tempfile.TemporaryDirectory() as folder:
            own = ["data=wsj_trees", f"device={args.device}", f"run_dir={folder}/run"]
            model = dnlp.train(recipe, [*own, *settings]).model
            files = [locate(f"named:wsj-sample/{split}.mrg") for split in ("dev", "test")]
            examples = [x for file in files for x in model.task.read(file).examples]
            tokens = [x.tokens for x in examples if len(x.tokens) <= 40]
            texts = list(map(" ".join, tokens))
            print(f"{recipe}: {len(tokens)} sentences, {sum(map(len, tokens)):,} tokens")
            for name, work, inputs, size in [
                ("tag, tokens", model.tag, tokens, len(tokens)),
                ("predict, raw text", model.predict, texts, len(texts)),
                ("predict, raw text, 1 a call", model.predict, texts, 1),
            ]:
                [seconds] = median_seconds([partial(in_calls, work, inputs, size)], rounds=5)
                print(f"  {name:<28} {len(inputs) / seconds:,.0f} sentences/s", flush=True)
            (file := Path(folder, "text.txt")).write_text("\n".join(texts * 10), "utf-8")
            print(f"  {len(texts) * 10:,} lines, ", end="")
            report_command("predict", f"{folder}/run", file, "--device", args.device)


def in_calls(work: Any, inputs: list[Any], size: int) -> None:
    for start in range(0, len(inputs), size):
        work(inputs[start : start + size])
