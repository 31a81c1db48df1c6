"""Finding labelled spans, such as named entities or chunks."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from dnlp.data import schemes
from dnlp.data.arrays import Column, ranges
from dnlp.data.constituents import by_stretch
from dnlp.data.corpus import Corpus
from dnlp.data.schemes import Spans
from dnlp.errors import UserError
from dnlp.tasks import kaggle, span_labels, span_metrics
from dnlp.tasks.base import Statistics
from dnlp.tasks.predictions import Tagging
from dnlp.tasks.tagging import Targets, TokenTagging

log = logging.getLogger(__name__)


class SpanTagging(TokenTagging):
    """Scored by the F1 of exact spans.

    Models always learn BIOES, in which a span's tags show both its ends. Their output is converted
    back to the scheme of the training file.

    Args:
        scheme: of the training file. By default, the one that it fits best.
        repair: read training tags that break the scheme as conlleval would, instead of stopping.
        strict: discard predicted spans that are ill-formed, instead of reading them as conlleval
            would. Only an unconstrained head predicts any.
        types: the kinds of span to keep. Others are read as O.
    """

    metric, label_scheme = "f1", "BIOES"

    def __init__(
        self,
        scheme: Literal["IOB1", "IOB2", "BIOES", "BILOU"] | None = None,
        repair: bool = False,
        strict: bool = False,
        unknown_tag: str | None = "_",
        tag_separator: str | None = "|",
        types: Sequence[str] | None = None,
    ) -> None:
        super().__init__(unknown_tag, tag_separator)
        self.given_scheme, self.repair, self.strict = scheme, repair, strict
        self.scheme: str = scheme or "IOB2"
        self.types = types
        self.longest = 1  # The most tokens in a span of the training data.

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"scheme": self.scheme, "longest": self.longest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.scheme, self.longest = state["scheme"], state.get("longest", 1)

    def read(self, path: Any, labelled: bool = True, **settings: Any) -> Corpus:
        corpus = super().read(path, labelled, **settings)
        for index, tag in enumerate(corpus.tags.types):
            try:
                for alternative in self.alternatives(tag):
                    schemes.split_tag(alternative)
            except UserError as error:
                where = corpus.where(int((corpus.tags.ids == index).argmax()))
                raise UserError(
                    f"{where}: {error}. Mend it or the choice of column; "
                    "for whole labels such as NOUN, use a tag/ recipe."
                ) from error
        return self._with_only_types(corpus) if self.types and labelled else corpus

    def _with_only_types(self, corpus: Corpus) -> Corpus:
        def kept(tag: str) -> str:
            options = (x if x[2:] in (self.types or ()) else "O" for x in self.alternatives(tag))
            return (self.tag_separator or "").join(dict.fromkeys(options)) or tag

        tags = Column(list(map(kept, corpus.tags.types)), corpus.tags.ids).strings()
        pairs = zip(corpus.examples, corpus.by_example(tags), strict=True)
        examples = [replace(example, tags=own) for example, own in pairs]
        return replace(corpus, examples=examples)

    def is_tag(self, field: str) -> bool:
        return field == "O" or (field[0] in "BIESLU" and f"B{field[1:]}" in self.labels)

    def _certain_tags(self, corpus: Corpus) -> Column:
        """The tags, with O for those that are unknown or ambiguous."""
        types = [tag if len(self.alternatives(tag)) == 1 else "O" for tag in corpus.tags.types]
        return Column(types, corpus.tags.ids)

    def _breaches(self, corpus: Corpus, scheme: str | None) -> tuple[str, list[str]]:
        """The scheme that fits best, unless one is given, and a message for each breach of it."""
        pairs = span_labels.neighbours(corpus, self.uncertain(corpus))
        breaches = {
            name: [pair for pair in pairs if not schemes.is_legal(*pair, name)]
            for name in ([scheme] if scheme else schemes.SCHEMES)
        }
        scheme = min(breaches, key=lambda name: sum(len(pairs[x]) for x in breaches[name]))
        found = sorted(
            (token, *pair) for pair in breaches[scheme] for token in pairs[pair].tolist()
        )
        return scheme, [
            f"{corpus.where(token)}: in {scheme}, {tag} cannot follow {previous} "
            "(a sentence's edge counts as O)"
            for token, previous, tag in found
            if not (scheme == "IOB1" and tag[0] == "B")  # Needless, but its meaning is plain.
        ]

    def _find_labels(self, train: Corpus) -> list[str]:
        self.scheme, breaches = self._breaches(train, self.given_scheme)
        if breaches and not self.repair:
            raise UserError(
                f"{breaches[0]}. Mend the {len(breaches):,} such tag(s), "
                "or set task.repair=true to read them as conlleval does."
            )
        if breaches:
            log.warning(f"{breaches[0]}. Repaired {len(breaches):,} such tag(s).")
        kinds = sorted({tag[2:] for tag in super()._find_labels(train) if tag != "O"})
        if missing := [kind for kind in self.types or () if kind not in kinds]:
            raise UserError(f"{train.source}: task.types has {missing[0]}, but no span here does.")
        if not kinds:
            raise UserError(f"{train.source}: no span is marked in the training sentences.")
        if self.unknown_tag in train.tags.types and "O" not in train.tags.types:
            raise UserError(
                f"{train.source}: no token is tagged O, and '{self.unknown_tag}' means that a tag "
                "is unknown. Tag the tokens outside spans as O."
            )
        log.info(f"Spans of {', '.join(kinds)} are tagged in {self.scheme}.")
        return ["O"] + [schemes.join_tag(prefix, kind) for kind in kinds for prefix in "BIES"]

    def fit(self, train: Corpus, *args: Any, **settings: Any) -> None:
        super().fit(train, *args, **settings)
        spans = span_labels.complete(train, self.targets(train), self.labels)
        self.longest = int((spans.last - spans.first).max(initial=0)) + 1

    def inherit(self, old: Self) -> None:
        super().inherit(old)
        self.longest = max(self.longest, old.longest)

    def gold_spans(self, corpus: Corpus) -> Spans:
        return schemes.find_spans(self._certain_tags(corpus), corpus.sentences.offsets)

    def targets(self, corpus: Corpus, longest: int | None = None) -> Targets:
        """The tokens of spans over `longest` are left unlabelled."""
        tags = schemes.write_tags(self.gold_spans(corpus), corpus.sentences.offsets, "BIOES")
        ids = tags.ids_in(self.labels)
        sets = [frozenset([label]) for label in self.labels]
        for token, allowed in self._open_choices(corpus):
            ids[token] = len(sets)
            sets.append(allowed or frozenset(self.labels))
        targets = Targets.from_sets(sets, ids, self.labels)
        if longest is None or longest >= self.longest:
            return targets
        spans = span_labels.complete(corpus, targets, self.labels)
        lengths = spans.last - spans.first + 1
        if (long := lengths > longest).any():
            log.warning(
                f"{corpus.where(int(spans.first[long][0]))}: {long.sum():,} span(s) from here on "
                f"are over max_length={longest}. Training leaves them unlabelled, and scoring "
                "counts such spans as misses."
            )
        ids[ranges(spans.first[long], lengths[long])] = len(sets)
        return Targets.from_sets([*sets, frozenset(self.labels)], ids, self.labels)

    def _open_choices(self, corpus: Corpus, scheme: str | None = None) -> Iterator[Any]:
        return span_labels.open_choices(
            corpus, self.uncertain(corpus), self.alternatives, scheme or self.scheme
        )

    def check(self, corpus: Corpus) -> None:
        super().check(corpus)
        if breaches := self._breaches(corpus, None)[1]:
            log.warning(f"{breaches[0]}. Reading {len(breaches):,} such tag(s) as conlleval does.")

    def _novel(self, corpus: Corpus) -> np.ndarray:
        kinds = {label[2:] for label in self.labels}
        return np.array([tag[2:] not in kinds for tag in corpus.tags.types])[corpus.tags.ids]

    def _predicted_spans(self, corpus: Corpus, tagging: Tagging) -> Spans:
        tags, offsets = Column(self.labels, tagging.ids), corpus.sentences.offsets
        if self.strict:
            return schemes.well_formed(tags, offsets, "BIOES")
        return schemes.find_spans(tags, offsets)

    def predicted_tags(self, corpus: Corpus, tagging: Tagging) -> Column:
        spans = self._predicted_spans(corpus, tagging)
        return schemes.write_tags(spans, corpus.offsets, self.scheme)

    def gold_tags(self, corpus: Corpus) -> tuple[Column, np.ndarray]:
        spans = self.gold_spans(corpus)
        unscored = self.uncertain(corpus)
        if unscored.any():  # A known tag may still not say where its span starts or ends.
            for token, allowed in self._open_choices(corpus, self._breaches(corpus, None)[0]):
                unscored[token] |= len(allowed) != 1
        return schemes.write_tags(spans, corpus.offsets, self.scheme), unscored

    def statistics(self, corpus: Corpus, tagging: Tagging) -> Statistics:
        tags, unscored = self.gold_tags(corpus)
        gold = schemes.find_spans(tags, corpus.offsets).clear_of(unscored)
        found = self._predicted_spans(corpus, tagging).clear_of(unscored)
        kinds = sorted(
            {spans.labels.types[i] for spans in (gold, found) for i in np.unique(spans.labels.ids)}
        )
        statistics = super().statistics(corpus, tagging)
        width = len(unscored)
        for kind in kinds:
            gold_keys, found_keys = (
                (spans.first * width + spans.last)[spans.labels.ids_in([kind]) == 0]
                for spans in (gold, found)
            )
            matched = np.intersect1d(gold_keys, found_keys)
            for name, keys in ("gold", gold_keys), ("found", found_keys), ("matched", matched):
                statistics[f"{name}/{kind}"] = corpus.tally(keys // width)
        return statistics

    def metrics(self, totals: Mapping[str, float]) -> dict[str, Any]:
        overall, by_type = span_metrics.from_counts(totals)
        return {
            **overall,
            **super().metrics(totals),
            "mode": "strict" if self.strict else "conlleval",
            "by_type": by_type,
        }

    def _kaggle(self, corpus: Corpus, tagging: Tagging) -> Iterator[str]:
        return kaggle.span_rows(corpus, self._predicted_spans(corpus, tagging))

    def _findings(self, corpus: Corpus, tagging: Tagging) -> Iterator[dict[str, Any]]:
        """Spans carry the confidence. The marginals are of BIOES tags, which users never see."""
        spans = self._predicted_spans(corpus, tagging)
        tags = corpus.by_example(schemes.write_tags(spans, corpus.offsets, self.scheme).strings())
        name = "probability" if tagging.probabilistic else "score"
        values = iter(tagging.of_spans(spans.first, spans.last))
        found = by_stretch(spans.first, spans.last, spans.labels.strings(), corpus.offsets)
        for example, own_tags, own in zip(corpus.examples, tags, found, strict=True):
            yield {"tags": own_tags, "spans": example.spans_in_text(own, name, values)}
