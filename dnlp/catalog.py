"""The experiments and config groups that ship with dnlp. Quick to import."""

import re
from pathlib import Path

# A wheel has both folders inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
CONFIGS, EXPERIMENTS = _ROOT / "configs", _ROOT / "experiments"
DEFAULT_EXPERIMENT = "ner/lstm_crf"


def _summaries(root: Path) -> dict[str, str]:
    """Each file's name under `root`, and its first comment."""
    found = {}
    for path in sorted(root.rglob("*.yaml")):
        lines = path.read_text("utf-8").splitlines()
        comments = (line[2:] for line in lines if line[:2] == "# " and "@package" not in line)
        found[path.relative_to(root).with_suffix("").as_posix()] = next(comments, "")
    return found


def experiments() -> dict[str, str]:
    return _summaries(EXPERIMENTS)


def groups() -> dict[str, dict[str, str]]:
    """The options of each config group, with their summaries."""
    found: dict[str, dict[str, str]] = {}
    for name, summary in _summaries(CONFIGS).items():
        group, _, option = name.rpartition("/")
        if group:
            found.setdefault(group, {})[option] = summary
    return dict(sorted(found.items()))


def classes() -> set[str]:
    """Every `_target_` in the configs and experiments."""
    files = (path for root in (CONFIGS, EXPERIMENTS) for path in root.rglob("*.yaml"))
    return {x for path in files for x in re.findall(r"_target_: ([\w.]+)", path.read_text("utf-8"))}
