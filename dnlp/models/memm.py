"""The maximum-entropy Markov model (McCallum, Freitag and Pereira, 2000)."""

import numpy as np

from dnlp.data.arrays import Ragged
from dnlp.kernels.cpu.linear import product
from dnlp.models.linear import FeatureTagger
from dnlp.structs.lattice import Lattice, barriers


class MEMM(FeatureTagger):
    """Logistic regression for each tag, given the token's features and the tag before.

    That is a chain in which each tag also pays the log normaliser of the choice that follows it, so
    it decodes as any other does. Its paths' probabilities then sum to 1 by themselves.
    """

    unfit_learners = ("perceptron",)

    def lattice(self, inputs: Ragged, block: np.ndarray) -> Lattice:
        return _Choices(self._linear_lattice(inputs, block)).chain

    def _loss(self, lattice: Lattice, gold: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        choices = _Choices(lattice)
        log_likelihood, observed, steps = choices.chain.agreeing(gold)
        # Each tag before, weighted by its probability, expects its own distribution of tags.
        before = np.zeros_like(choices.totals)
        before[1:, :-1], before[lattice.starts] = observed[:-1], np.eye(before.shape[1])[-1]
        before /= choices.totals
        by_score = product(before, choices.steps) * choices.odds - observed
        steps[:, :-1] -= product(before.T, choices.odds) * choices.steps
        steps[:, -1] = 0
        return -log_likelihood, by_score.astype(np.float32), -steps


class _Choices:
    """P(tag j at t | tag i before) is `odds[t, j] * steps[i, j] / totals[t, i]`."""

    def __init__(self, linear: Lattice) -> None:
        scores, transitions = linear.scores.copy(), linear.transitions.copy()
        last = linear.starts + linear.lengths - 1
        scores[last] += barriers(transitions[:-1, -1] > -np.inf)
        scores -= scores.max(1, keepdims=True)
        transitions -= transitions[:, :-1].max(1, keepdims=True)
        transitions[:, -1] = 0  # The end of the sentence is given, not chosen.
        self.odds, self.steps = (
            np.exp(scores, dtype=float),
            np.exp(transitions[:, :-1], dtype=float),
        )
        self.totals = product(self.odds, np.ascontiguousarray(self.steps.T)).clip(1e-300)

        following = np.roll(np.log(self.totals), -1, axis=0)
        scores[linear.starts] -= following[linear.starts - 1, -1:]
        following[last] = 0
        scores -= following[:, :-1]
        self.chain = linear._replace(scores=scores, transitions=transitions)
