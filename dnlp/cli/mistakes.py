"""`dnlp inspect --errors`, on stdout."""

from collections import defaultdict
from itertools import islice
from pathlib import Path

from dnlp.cli.markup import Table
from dnlp.cli.tables import print_table
from dnlp.data.files import as_json, escaped
from dnlp.errors import UserError, require_positive
from dnlp.run import scored
from dnlp.run.saved import load_task
from dnlp.tasks import mistakes
from dnlp.tasks.base import percent

_MOST_KINDS, _LONGEST_TEXT = 10, 300


def print_mistakes(run: Path, split: str | None, top: int, is_json: bool, trust: bool) -> None:
    require_positive(top=top)
    task, wanted = load_task(run, trust), [split] if split else ["dev", "test"]
    if not (split := next((x for x in wanted if scored.predictions_file(run, x).exists()), None)):
        raise UserError(
            f"{run} has no {' or '.join(wanted)} predictions. Give the folder of a run that had "
            f"data.{wanted[0]}."
        )
    if not (review := mistakes.review(task, scored.read_records(run, split))):
        raise UserError("Only the ner/, tag/, parse/ and classify/ recipes have mistakes to sort.")
    if is_json:
        listed = [x._asdict() for x in review.mistakes()]
        return print(as_json({"split": split, "kinds": review.kinds, "mistakes": listed}, indent=2))

    total, kinds = sum(review.kinds.values()), dict(islice(review.kinds.items(), _MOST_KINDS))
    if others := total - sum(kinds.values()):
        kinds["others"] = others
    rows = [[kind, f"{n:,}", f"{percent(n, total):.1f}%"] for kind, n in kinds.items()]
    print_table(Table([f"{total:,} {split} mistakes", "count", "share"], rows, (1, 2)))
    by_kind = defaultdict(list)
    for mistake in review.mistakes():
        by_kind[mistake.kind].append(mistake)
    for kind in filter(by_kind.get, kinds):
        print(f"\n{escaped(kind)}")
        for _, example, *texts in by_kind[kind][:top]:
            gold, predicted = (escaped(x[:_LONGEST_TEXT]) for x in texts)
            print(f"{example + 1:>7}  gold:      {gold}\n{'':>7}  predicted: {predicted}")
