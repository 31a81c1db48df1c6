"""Kill runs at random moments and resume them: `python killing.py KILLS COMMAND ...`.

For each command it prints a line of JSON. Forking spares each attempt the imports.
"""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import dnlp
from dnlp.run import console


def attempt(words, folder, seconds=None):
    """Whether the run was cut short."""
    if not (child := os.fork()):
        try:
            dnlp.train(words[0], [*words[1:], "threads=1", "device=cpu", f"run_dir={folder}"])
        finally:
            os._exit(bool(sys.exception()))
    if seconds is not None:
        while not folder.exists():
            time.sleep(0.001)
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
    return not (folder / "metrics.json").exists()


def outcome(folder):
    metrics = json.loads((folder / "metrics.json").read_text()) | {"seconds": None}
    files = sorted([*folder.glob("model/*"), *folder.glob("predictions/*")])
    return metrics, [path.read_bytes() for path in files]


def check(command, kills, root, rng):
    words = command.split()
    dnlp.train(words[0], [*words[1:], "threads=1", "device=cpu", f"run_dir={root / 'warm'}"])
    attempt(words, whole := root / "whole")
    span = (whole / "metrics.json").stat().st_mtime - (whole / "config.yaml").stat().st_mtime
    cut = resumed = same = 0
    while cut < kills:
        folder = root / f"killed-{rng.getrandbits(64)}"
        if attempt(words, folder, rng.uniform(0, span)):
            cut += 1
            resumed += (folder / "checkpoint.safetensors").exists()
            attempt(words, folder)
            same += outcome(folder) == outcome(whole)
    learner = dnlp.train(whole / "config.yaml", {"run_dir": whole}).config["learner"]["_target_"]
    return {"learner": learner, "kills": cut, "from_checkpoint": resumed, "same": same}


if __name__ == "__main__":
    console.show_logs()
    with console.quietly():
        for i, command in enumerate(sys.argv[2:]):
            found = check(command, int(sys.argv[1]), Path(f"kills-{i}"), random.Random(i))
            print(json.dumps({"command": command} | found), flush=True)
