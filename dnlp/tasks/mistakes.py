"""What a tagger, a parser or a classifier got wrong, from the records of its predictions."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dnlp.data import schemes
from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus, Example
from dnlp.tasks import class_metrics, evalb
from dnlp.tasks.base import summed
from dnlp.tasks.classification import Classification
from dnlp.tasks.induction import TagInduction
from dnlp.tasks.parsing import Parsing, trees_of
from dnlp.tasks.segmentation import Segmentation
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging

Records = Sequence[dict[str, Any]]
Span = tuple[int, int, str]  # Its first and last token, and its label.
SPAN_KINDS = WRONG_TYPE, WRONG_BOUNDARY, MISSED, SPURIOUS = (
    "wrong type",
    "wrong boundary",
    "missed",
    "spurious",
)
NO_SPAN = "(no span)"
_AROUND = 5  # Words shown on each side of a mistake.


class Mistake(NamedTuple):
    kind: str
    example: int  # Its place among the records.
    gold: str  # The text around it, marked as in `[PER Ada] wrote`.
    predicted: str


@dataclass(frozen=True)
class Review:
    """`outcomes` counts pairs of a gold and a predicted label, and `kinds` the mistakes."""

    outcomes: dict[tuple[str, str], int]
    kinds: dict[str, int]
    mistakes: Callable[[], Iterable[Mistake]] = field(repr=False)
    worst: Callable[[], Iterable[Mistake]] = field(repr=False)  # Whole examples, worst first.

    def by_label(self) -> dict[str, Any]:
        """With `by_class` and `confusion`, as a classifier's metrics have them."""
        labels = sorted(
            {x for pair in self.outcomes for x in pair}, key=lambda x: (x == NO_SPAN, x)
        )
        return class_metrics.from_outcomes(self.outcomes, labels)


def review(task: Any, records: Records) -> Review | None:
    """None for a task whose predictions are not labels."""
    if isinstance(task, Classification):
        return _of_classes(records)
    if isinstance(task, Parsing):
        return _of_trees(records)
    if not isinstance(task, TokenTagging) or isinstance(task, Segmentation | TagInduction):
        return None
    corpus = Corpus([Example(x["tokens"], x["gold"]) for x in records])
    predicted = Column.from_strings(tag for record in records for tag in record["tags"])
    return (_of_spans if isinstance(task, SpanTagging) else _of_tokens)(task, corpus, predicted)


def _kind(gold: str, predicted: str) -> str:
    return f"{gold} taken for {predicted}"


def _confusions(outcomes: dict[tuple[str, str], int]) -> dict[str, int]:
    return {_kind(*pair): n for pair, n in Counter(outcomes).most_common() if pair[0] != pair[1]}


def _of_classes(records: Records) -> Review:
    def mistakes() -> Iterable[Mistake]:
        unit = "probability" if "probability" in records[0] else "score"
        for i, x in sorted(enumerate(records), key=lambda pair: -pair[1][unit]):
            if (gold := x["gold"]) != (label := x["label"]):
                yield Mistake(_kind(gold, label), i, f"[{gold}] {x['text']}", f"[{label}]")

    outcomes = Counter((x["gold"], x["label"]) for x in records)
    return Review(outcomes, _confusions(outcomes), mistakes, mistakes)


def _of_tokens(task: Any, corpus: Corpus, predicted: Column) -> Review:
    gold, unscored = task.gold_tags(corpus)
    scored = (Column(x.types, x.ids[~unscored]) for x in (gold, predicted))
    outcomes = summed(class_metrics.outcomes(*scored))["outcomes"]
    wrong = np.flatnonzero((gold.ids_in(predicted.types) != predicted.ids) & ~unscored).tolist()
    ours, theirs = ([(i, i, x.types[x.ids[i]]) for i in wrong] for x in (gold, predicted))
    found = [(_kind(a[2], b[2]), [a], [b]) for a, b in zip(ours, theirs, strict=True)]
    return _marked_review(corpus, outcomes, _confusions(outcomes), found, ours, theirs)


def _of_spans(task: Any, corpus: Corpus, predicted: Column) -> Review:
    """Each gold span is right, or one mistake. A predicted one that touches none is spurious."""
    tags, unscored = task.gold_tags(corpus)
    gold, guessed = (_spans(x, corpus, unscored) for x in (tags, predicted))
    labels = {span[:2]: span[2] for span in guessed}
    outcomes = Counter((span[2], labels.pop(span[:2], NO_SPAN)) for span in gold)
    outcomes.update((NO_SPAN, label) for label in labels.values())

    right, found = set(gold) & set(guessed), []
    at_token = {token: x for x in guessed if x not in right for token in range(x[0], x[1] + 1)}
    touched = set(right)
    for span in (x for x in gold if x not in right):
        others = sorted({at_token[t] for t in range(span[0], span[1] + 1) if t in at_token})
        kind = MISSED if not others else WRONG_TYPE if others[0][:2] == span[:2] else WRONG_BOUNDARY
        found.append((kind, [span], others))
        touched.update(others)
    found += [(SPURIOUS, [], [span]) for span in guessed if span not in touched]
    kinds = dict.fromkeys(SPAN_KINDS, 0) | Counter(kind for kind, _, _ in found)
    return _marked_review(corpus, outcomes, kinds, found, gold, guessed)


def _of_trees(records: Records) -> Review:
    """Each gold bracket is right, or one mistake. A wrong boundary is a bracket that crosses it."""
    pairs = list(map(trees_of, records))
    corpus, outcomes = Corpus([gold for gold, _ in pairs]), Counter[tuple[str, str]]()
    found, marked = [], (list[Span](), list[Span]())
    for trees, base in zip(pairs, corpus.offsets.tolist(), strict=False):
        scored = (evalb.as_scored(x.brackets or (), trees[0].tags or ()) for x in trees)
        gold, guessed = (Counter((i + base, j + base, x) for i, j, x in own) for own in scored)
        outcomes.update((x[2], x[2]) for x in (gold & guessed).elements())
        missed, spare = list((gold - guessed).elements()), list((guessed - gold).elements())
        for listed, own in zip(marked, (missed, spare), strict=True):
            listed += reversed(own)
        for span in missed:
            same = next((x for x in spare if x[:2] == span[:2]), None)
            outcomes[span[2], same[2] if same else NO_SPAN] += 1
            if same:
                spare.remove(same)
            others = [same] if same else [x for x in guessed if _cross(x, span)]
            found.append(
                (WRONG_TYPE if same else WRONG_BOUNDARY if others else MISSED, [span], others)
            )
        outcomes.update((NO_SPAN, span[2]) for span in spare)
        found += [(SPURIOUS, [], [x]) for x in spare if not any(_cross(x, span) for span in missed)]
    kinds = dict.fromkeys(SPAN_KINDS, 0) | Counter(kind for kind, _, _ in found)
    return _marked_review(corpus, outcomes, kinds, found, *marked)


def _cross(a: Span, b: Span) -> bool:
    return a[0] < b[0] <= a[1] < b[1] or b[0] < a[0] <= b[1] < a[1]


def _spans(tags: Column, corpus: Corpus, unscored: np.ndarray) -> list[Span]:
    spans = schemes.find_spans(tags, corpus.offsets).clear_of(unscored)
    return list(zip(spans.first.tolist(), spans.last.tolist(), spans.labels.strings(), strict=True))


def _marked_review(
    corpus: Corpus,
    outcomes: dict[tuple[str, str], int],
    kinds: dict[str, int],
    found: list[tuple[str, list[Span], list[Span]]],
    gold: list[Span],
    predicted: list[Span],
) -> Review:
    firsts = np.array([(ours or theirs)[0][0] for _, ours, theirs in found], np.int64)
    owners = corpus.example_of(firsts).tolist()

    def marked(example: int, start: int, stop: int, spans: list[Span]) -> str:
        base, end = corpus.offsets[example : example + 2].tolist()
        words = list(corpus.examples[example].tokens)
        own = (x for x in spans if base <= x[0] < end)
        for first, last, label in sorted(own, key=lambda x: x[1] - x[0]):  # From the inside out.
            words[first - base] = f"[{label} {words[first - base]}"
            words[last - base] += "]"
        return " ".join(words[max(0, start - base) : stop - base])

    def mistakes() -> Iterable[Mistake]:
        for example, (kind, ours, theirs) in zip(owners, found, strict=True):
            ends = [end for span in ours + theirs for end in span[:2]]
            show = partial(marked, example, min(ends) - _AROUND, max(ends) + 1 + _AROUND)
            yield Mistake(kind, example, show(ours), show(theirs))

    def worst() -> Iterable[Mistake]:
        for example, count in Counter(owners).most_common():
            show = partial(marked, example, 0, corpus.offsets[-1])
            yield Mistake(f"{count} wrong", example, show(gold), show(predicted))

    return Review(outcomes, kinds, mistakes, worst)
