"""What the taggers without a neural network have in common."""

import logging
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data import batching
from dnlp.data.corpus import Corpus
from dnlp.data.schemes import allowed_transitions
from dnlp.models.decoding import Decoder
from dnlp.structs.lattice import Lattice, barriers
from dnlp.tasks.predictions import Tagging
from dnlp.tasks.tagging import TokenTagging

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoded:
    """Training data as integers."""

    inputs: Any  # What the model's `lattice` reads.
    sentences: np.ndarray  # The first token of each, and the number of tokens.
    gold: np.ndarray  # (N,) paths or, for partial labels, a mask like a lattice's scores.

    @property
    def blocks(self) -> list[np.ndarray]:
        return batching.blocks(self.sentences)

    @property
    def tokens(self) -> int:
        return int(self.sentences[-1])

    def gold_of(self, block: np.ndarray) -> np.ndarray:
        return self.gold[block[0] : block[-1]]


class LatticeTagger:
    """A model that scores a lattice for each block of sentences. The rest follows from that.

    Args:
        task: a task that has been fitted to the training data.
        constrained: keep to the task's tag scheme, in training and decoding.
    """

    probabilistic, uses_decoder = True, True

    def __init__(self, task: TokenTagging, constrained: bool = True, device: str = "auto") -> None:
        if device not in ("auto", "cpu"):
            log.info(
                f"This model has no neural network, so it runs on the CPU and not on {device}."
            )
        self.task, self.labels = task, task.labels
        legal = np.ones((len(task.labels) + 1,) * 2, bool)
        if constrained and task.label_scheme:
            legal = allowed_transitions(task.labels, task.label_scheme)
        self.barriers = barriers(legal)
        self._last_read: tuple[Any, Any] = (lambda: None, None)

    def read(self, corpus: Corpus) -> Any:
        """The inputs to `lattice`."""
        raise NotImplementedError

    def lattice(self, inputs: Any, block: np.ndarray) -> Lattice:
        """The lattice of the sentences that start at the tokens `block[:-1]`."""
        raise NotImplementedError

    def encode(self, corpus: Corpus) -> Encoded:
        """Size the model to its training data, with all parameters at zero."""
        raise NotImplementedError

    def forget_inputs(self) -> None:
        self._last_read = (lambda: None, None)

    def predict(self, corpus: Corpus, **decoding: Any) -> Tagging:
        """`decoding` is as for `Decoder`."""
        decoder = Decoder(len(corpus.words.ids), self.probabilistic, **decoding)
        if not len(corpus.words.ids):
            return decoder.tagging
        source, inputs = self._last_read
        if source() is not corpus:  # The dev set comes again after every epoch.
            inputs = self.read(corpus)
            self._last_read = weakref.ref(corpus), inputs

        def tag(block: np.ndarray) -> None:
            decoder.add(self.lattice(inputs, block), slice(block[0], block[-1]))

        cores.map_over(tag, batching.blocks(corpus.sentences.offsets))
        return decoder.tagging


class CountedTagger(LatticeTagger):
    """A lattice tagger whose parameters are relative frequencies."""

    def estimate(self, data: Encoded, counts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """Set them from each block's counts of tags by token, and of transitions."""
        raise NotImplementedError

    def count(self, corpus: Corpus, em_steps: int) -> int:
        data = self.encode(corpus)

        def lattices() -> Iterator[tuple[Lattice, np.ndarray]]:
            for block in data.blocks:
                yield self.lattice(data.inputs, block), data.gold_of(block)

        self.estimate(data, (lattice.evidence(gold) for lattice, gold in lattices()))
        for _ in range(em_steps if data.gold.ndim > 1 else 0):
            self.estimate(data, (lattice.agreeing(gold)[1:] for lattice, gold in lattices()))
        return data.tokens
