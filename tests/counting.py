"""A model and a learner from outside dnlp, with no gradients and no torch."""

from collections import Counter, defaultdict

import numpy as np

from dnlp.learners.base import Progress
from dnlp.tasks.tagging import Tagging


class CommonestTag:
    """A model that is no nn.Module."""

    def __init__(self, task, device):
        self.task, self.state = task, {}

    def predict(self, corpus):
        ids = np.array([self.state.get(word, 0) for word in corpus.words.strings()])
        return Tagging(ids, np.ones(len(ids)), np.ones(len(ids)))

    def state_dict(self):
        return self.state

    def load_state_dict(self, state):
        self.state = state


class Counting:
    """A learner with one step and no use for dev data."""

    epochs, patience, needs_dev = 1, None, False

    def fit(self, model, corpus):
        counts = defaultdict(Counter)
        for word, tag in zip(corpus.words.strings(), model.task.targets(corpus).ids, strict=True):
            counts[word][int(tag)] += 1
        model.state = {word: tags.most_common(1)[0][0] for word, tags in counts.items()}
        yield Progress(len(corpus.words.ids))

    def state_dict(self):
        return {}

    def load_state_dict(self, state):
        pass
