"""One scorer for dnlp's tags and its peers'."""

import itertools

from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus
from dnlp.data.schemes import find_spans, write_tags
from dnlp.tasks.base import score
from dnlp.tasks.predictions import Tagging
from dnlp.tasks.spans import SpanTagging


def span_f1(task: SpanTagging, gold: Corpus, predicted: list[list[str]]) -> float:
    spans = find_spans(Column.from_strings(itertools.chain(*predicted)), gold.offsets)
    ids = write_tags(spans, gold.offsets, "BIOES").ids_in(task.labels).clip(0)
    return score(task, gold, Tagging.empty(len(ids))._replace(ids=ids))["f1"]
