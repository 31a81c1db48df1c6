"""Paragraph vectors (Le and Mikolov, 2014)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from dnlp import cores
from dnlp.data.vectors import Vectors
from dnlp.errors import UserError, require_positive
from dnlp.features.text import Text
from dnlp.kernels.cpu.contexts import BREAK, windows
from dnlp.kernels.cpu.simd import zero_table
from dnlp.kernels.cpu.word2vec import descend
from dnlp.models.embedding.predictive import Blocks, Predictive, Steps
from dnlp.tasks.embedding import Paragraphs

_TOKENS_AT_ONCE = 2**14


class ParagraphVectors(Predictive):
    """word2vec in which a document is one more word in each of its contexts.

    Args:
        method: `dbow` extends skip-gram, and `dm` CBOW.
        window: as for `Word2Vec`. At 0 the document alone predicts its words, which is quickest.
        inference_epochs, inference_lr: for fitting a new document's vector, with all else fixed.
    """

    task: Paragraphs

    def __init__(
        self,
        task: Paragraphs,
        method: Literal["dbow", "dm"] = "dbow",
        dim: int = 100,
        window: int = 10,
        negatives: int = 5,
        hierarchical: bool = False,
        sample: float | None = 1e-3,
        inference_epochs: int = 20,
        inference_lr: float = 0.025,
        device: str = "auto",
    ) -> None:
        require_positive(inference_epochs=inference_epochs, inference_lr=inference_lr)
        if window < (hierarchical or method == "dm"):
            raise UserError("window must be above 0, or 0 for dbow with negative sampling")
        self.window, self.pooled = window, method == "dm"
        self._inference = inference_epochs, inference_lr
        self._first = len(task.ranks) if window else 0  # The row of the first document.
        rows = self._first + task.size
        super().__init__(task, rows, task.ranks, dim, negatives, hierarchical, sample, device)

    def initialise(self, train: Text, rng: np.random.Generator) -> None:
        super().initialise(train, rng)
        self.inputs[self._first :][self.task.ranks.coverage(train)[1] == 0] = 0

    def steps(self, blocks: Blocks, block: int, seed: int) -> Steps:
        tokens, document = blocks[block], self._first + blocks.lines[block]
        bags, targets = windows(tokens, tokens, self.keep, self.window, document, seed)
        return self._steps(bags, self.pooled, targets, seed)

    def _infer(self, tokens: np.ndarray) -> np.ndarray:
        """From zero and with fixed seeds, so that a text always gets the same vector."""
        epochs, lr = self._inference
        words, rows = np.unique(tokens, return_inverse=True) if self.pooled else ([BREAK], tokens)
        table = zero_table(len(words) + 1, self.dim)  # Its words, and then the document.
        table[:-1] = self.inputs[words]
        together = max(1, _TOKENS_AT_ONCE // len(tokens))
        for first, stop in pairwise([*range(0, epochs, together), epochs]):
            copies = (np.tile(x, stop - first).astype(np.int32) for x in (tokens, rows))
            window, seed = self.window * self.pooled, first << 32
            (sources, offsets), targets = windows(*copies, self.keep, window, len(words), seed)
            bags = np.minimum(sources, len(words)), offsets  # Each copy is the same document.
            rates = lr * (1 - first / epochs), lr * (1 - stop / epochs)
            steps = self._steps(bags, True, targets, seed, uses=1)
            descend(*steps, table, self.outputs, rates, len(words))
        return table[-1, : self.dim]

    def embed(self, text: Text) -> np.ndarray:
        """A vector fitted to each line, or zeros if it has no known word."""
        tokens = self.task.ranks.for_new_text.encode(text)
        edges = np.append(0, np.flatnonzero(tokens == BREAK) + 1)
        vectors = np.zeros((len(edges) - 1, self.dim), np.float32)

        def infer(lines: np.ndarray) -> None:
            for line in lines.tolist():
                vectors[line] = self._infer(tokens[edges[line] : edges[line + 1]])

        parts = min(4 * cores.count(), 1 + len(tokens) // 256)
        cores.map_over(infer, np.array_split(np.arange(len(vectors)), parts))
        return vectors

    def _read_off(self) -> Vectors:
        table = self.inputs[: self._first] if self.window else self.outputs
        return Vectors(self.task.ranks.words, table[:, : self.dim].copy())

    def document_vectors(self) -> Vectors:
        """By name. Several words that name no document are taken as a new one."""

        def compose(texts: Sequence[str]) -> np.ndarray:
            return self.embed(Text.of_inputs([x if len(x.split()) > 1 else "" for x in texts]))

        matrix = self.inputs[self._first :, : self.dim].copy()
        return Vectors(self.task.names, matrix, compose, are_names=True)

    def describe(self, top: int) -> dict[str, Any]:
        return {"size": super().describe(top)["size"] | {"documents": self.task.size}}
