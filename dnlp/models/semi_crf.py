"""The semi-Markov model over sparse features (Sarawagi and Cohen, 2004)."""

import numpy as np

from dnlp.data import batching, segments
from dnlp.data.corpus import Corpus
from dnlp.errors import require_positive
from dnlp.kernels.cpu.linear import spread_segments, sum_segments
from dnlp.models.feature_weights import FeatureSource
from dnlp.models.lattice_tagger import Encoded
from dnlp.models.linear import FeatureTagger
from dnlp.models.sparse import Pairs
from dnlp.structs.lattice import barriers
from dnlp.tasks.spans import SpanTagging


class SemiMarkovTagger(FeatureTagger):
    """Scores whole spans, so its features can see both ends of one, its length and its shape.

    Args:
        max_length: of a span; by default, the longest in the training data. Longer ones are left
            unlabelled in training, and can never be found.
    """

    scores_spans = True
    task: SpanTagging

    def __init__(
        self,
        task: SpanTagging,
        features: FeatureSource,
        max_length: int | None = None,
        pairs: Pairs = "frequent",
        min_count: int = 1,
        device: str = "auto",
    ) -> None:
        super().__init__(task, features, pairs, min_count, device=device)
        require_positive(max_length=max_length)
        self.labels = segments.segment_labels(task.labels, task.label_scheme)
        self.barriers = np.zeros((len(self.labels) + 1,) * 2, np.float32)
        self.longest = max_length or task.longest

    def _find_features(self, corpus: Corpus) -> Encoded:
        targets, sentences = self.task.targets(corpus, self.longest), corpus.sentences.offsets
        gold = targets[:]
        if gold.ndim == 1:
            gold = segments.path_of_tag(len(self.labels))[gold]
            spans = np.zeros((len(gold), self.longest), bool)
            spans[segments.places(gold)] = True
        else:
            blocks = (gold[block[0] : block[-1]] for block in batching.blocks(sentences))
            has_label = ~gold.all(1, keepdims=True)
            gold = np.concatenate([self._allowed_segments(tags) for tags in blocks])
            spans = np.logical_and(gold.any(2), has_label)
        return Encoded(self.features.fit(corpus, spans), sentences, gold)

    def _allowed_segments(self, tags: np.ndarray) -> np.ndarray:
        return segments.sum_tags(barriers(tags)[segments.windows(len(tags), self.longest)]) == 0

    def _score_shape(self, tokens: int) -> tuple[int, ...]:
        return tokens, self.longest, len(self.labels)

    def _from_rows(self, by_row: np.ndarray) -> np.ndarray:
        return sum_segments(by_row, self.longest)

    def _by_row(self, by_score: np.ndarray) -> np.ndarray:
        return spread_segments(by_score)
