"""`dnlp replicate`: run the sets, print their table, and write their report."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from dnlp import config, processes, replication
from dnlp.cli import report
from dnlp.cli.tables import print_table
from dnlp.errors import UserError
from dnlp.run.console import show_logs

log = logging.getLogger(__name__)


def replicate(words: Sequence[str], quick: bool) -> None:
    show_logs()
    names = [word for word in words if "=" not in word]
    if not names:
        raise UserError(f"Name an experiment, or some of the sets {', '.join(replication.SETS)}.")
    overrides = config.parse_overrides([word for word in words if "=" in word])
    jobs, outcomes = replication.plan(names, overrides, quick), []
    for outcome in replication.run(jobs, quick):
        log.info(" ".join([f"{outcome.job.name}: {outcome.verdict}.", outcome.reason]).strip())
        outcomes.append(outcome)
    if processes.rank():
        return
    results = list(map(report.result_of, outcomes))
    print(file=sys.stderr)
    print_table(report.table(results))
    print(report.verdict(results, quick))
    # Each choice of sets has a report of its own.
    stem = "-".join(Path(name).with_suffix("").as_posix().replace("/", "-") for name in names)
    place = replication.folder_for(overrides, quick) / "reports" / stem.strip("-.")[-100:]
    print(f"Report: {report.write(place, outcomes, quick)}")
    if missed := [x.job.name for x in outcomes if x.verdict in ("fail", "error")]:
        raise UserError(f"Not replicated: {', '.join(missed)}.")
