"""The Kneser-Ney 5-gram against KenLM, whose `lmplz`, `build_binary` and `query` are on PATH."""

import re
import shutil
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path

import dnlp
from benchmarks.footprint import train_quietly
from benchmarks.timing import median_seconds, report, report_command, seconds
from dnlp import UserError, cores
from dnlp.data.files import read_lines
from dnlp.data.named import locate

_SORTING_MEMORY = ("200M", "1G", "4G")  # lmplz gets whichever is quickest.


def _copy(lines: list[str], path: Path) -> Path:
    """lmplz refuses `<unk>`, so both are given another word for it, and no blank lines."""
    path.write_text("".join(f"{x}\n" for x in lines if x.strip()).replace("<unk>", "<rare>"))
    return path


def _call(*words: object, stdin: Path | None = None) -> str:
    with (stdin or Path("/dev/null")).open("rb") as stream:
        done = subprocess.run(list(map(str, words)), stdin=stream, capture_output=True, check=True)
    return done.stdout.decode()


def _compare(title: str, works: list, rounds: int, quality: str = "") -> None:
    ours, *peers = median_seconds(works, rounds)
    best = min(peers)
    report(title, "KenLM", f"{ours * 1e3:.1f} ms", f"{best * 1e3:.1f} ms", best / ours, quality)


def _estimate(name: str, train: Path, folder: Path, rounds: int) -> tuple[Path, Path]:
    runs, arpa, binary = [], folder / "kenlm.arpa", folder / "kenlm.bin"

    def ours(export: bool = False) -> None:
        runs.append(run := train_quietly("lm/ngram", {}, str(folder), train))
        if export:
            run.model.export(run.dir / "model.arpa")

    def lmplz(memory: str) -> None:
        _call("lmplz", "-o5", "-S", memory, "-T", folder, "--text", train, "--arpa", arpa)

    memory = min(_SORTING_MEMORY, key=lambda x: seconds(lambda: lmplz(x)))
    saved, exported, theirs = median_seconds(
        [ours, lambda: ours(True), lambda: lmplz(memory)], rounds
    )
    for work, taken in {"file to model": saved, "file to ARPA": exported}.items():
        report(
            f"{name}: {work}", "KenLM", f"{taken:.2f} s", f"{theirs:.2f} s", theirs / taken, memory
        )
    _call("build_binary", "probing", arpa, binary)
    return runs[0].dir, binary


def _score(name: str, run: Path, binary: Path, test: Path, rounds: int) -> None:
    import kenlm

    ours, theirs, lines = dnlp.load(run), kenlm.Model(str(binary)), read_lines(test)

    def query() -> str:
        return _call("query", "-v", "summary", binary, stdin=test)

    def by_module() -> float:
        with test.open("rb") as stream:
            return sum(map(theirs.score, stream))

    own = float(re.findall(r"including OOVs:\s*(\S+)", query())[0])
    quality = f"perplexity {ours.evaluate(test)['perplexity']:.2f} and {own:.2f}"
    _compare(
        f"{name}: load, score", [lambda: dnlp.load(run).evaluate(test), query], rounds, quality
    )
    _compare(f"{name}: score", [lambda: ours.evaluate(test), query, by_module], rounds)
    limit = cores.limit.set(1)
    _compare(f"{name}: score, one thread", [lambda: ours.evaluate(test), query, by_module], rounds)
    cores.limit.reset(limit)
    some = lines[:200]
    works = [
        lambda: [ours.predict([x]) for x in some],
        lambda: [list(theirs.full_scores(x)) for x in some],
    ]
    _compare(f"{name}: 200 calls of a line", works, rounds)


def run(args: Namespace) -> None:
    if not all(map(shutil.which, ("lmplz", "build_binary", "query"))):
        raise UserError("KenLM's programs are not on PATH. docs/speed.md says how to build them.")
    texts = {"PTB": [read_lines(locate(f"named:ptb/ptb.{x}.txt")) for x in ("train", "test")]}
    for path in args.text:
        lines = read_lines(path)
        texts[Path(path).name[:12]] = [x for i, x in enumerate(lines) if i % 10], lines[::10]
    for name, (train_lines, test_lines) in texts.items():
        with tempfile.TemporaryDirectory() as place:
            folder = Path(place)
            train, test = _copy(train_lines, folder / "train"), _copy(test_lines, folder / "test")
            saved, binary = _estimate(name, train, folder, 5 if name == "PTB" else 1)
            _score(name, saved, binary, test, 9)
            report_command("train", "lm/ngram", f"data.train={train}", f"run_dir={folder}/whole")
            report_command("evaluate", saved, test)
