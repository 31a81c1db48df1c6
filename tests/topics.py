"""A corpus in which each line keeps to one topic, so that any word vectors should find them."""

import numpy as np

TOPICS, WORDS = "abcd", "klmnopqrst"


def topical_lines(count, seed=0):
    """Line i is of topic i % 4, which is the first letter of its words."""
    rng = np.random.default_rng(seed)
    return [
        " ".join(TOPICS[i % 4] + x for x in rng.choice(list(WORDS), rng.integers(8, 16)))
        for i in range(count)
    ]


def purity(vectors):
    """The share of the words' three nearest neighbours that are of their own topic."""
    return np.mean([x[0] == word[0] for word in vectors for x, _ in vectors.similar(word, top=3)])
