"""Latent Dirichlet allocation. Tables have a column for each topic, in whole vectors."""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.simd import (
    WIDTH,
    largest,
    load,
    maximum,
    padded_zeros,
    pick_lane,
    prefetch_at,
    splat,
    store,
    total,
)

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's.


@inline
def _random(state: np.uint64) -> tuple[np.uint64, np.float32]:
    """The next state, and a number from 0 to 1 out of its top 24 bits."""
    state = state * _MULTIPLIER + _INCREMENT
    return state, np.float32(np.int32(state >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def sweep(
    words: np.ndarray,
    texts: np.ndarray,
    topics: np.ndarray,
    together: int,
    by_word: np.ndarray,
    by_text: np.ndarray,
    totals: np.ndarray,
    alpha: np.ndarray,
    beta: np.float32,
    seed: np.uint64,
) -> np.ndarray:
    """Draw each token's topic anew, given the others' (Griffiths and Steyvers, 2004):

        P(k) ~ (by_word[word, k] + beta) * (by_text[text, k] + alpha[k]) / (totals[k] + V * beta)

    A core that waits for each draw is mostly idle. So some tokens, which should be from different
    texts, are taken out, drawn and put back `together`. Returns the new totals.
    """
    size, width, one = len(alpha), by_word.shape[1], np.float32(1)
    own = padded_zeros(3, width, by_word)  # Totals, alpha, and 1 / the divisor.
    own[0, :size], own[1, :size] = totals, alpha
    smoothing = splat(np.float32(len(by_word)) * beta)
    sums, last = padded_zeros(together, width, by_word), width - WIDTH
    for first in range(0, len(words), together):
        group = range(np.uint64(min(together, len(words) - first)))
        word, text, topic = words[first:], texts[first:], topics[first:]
        coming = words[first + together :] if first + 2 * together <= len(words) else word
        for i in group:
            by_word[word[i], topic[i]] -= one
            by_text[text[i], topic[i]] -= one
            own[0, topic[i]] -= one
        for j in range(0, width, WIDTH):
            store(own, 2, j, splat(one) / (load(own, 0, j) + smoothing))

        for i in group:
            masses, row, column, later = splat(np.float32(0)), word[i], text[i], coming[i]
            for j in range(0, width, WIDTH):
                prefetch_at(by_word, later, j)
                in_text = (load(by_text, column, j) + load(own, 1, j)) * load(own, 2, j)
                masses += (load(by_word, row, j) + splat(beta)) * in_text
                store(sums, i, j, masses)
        for i in group:  # Draw a lane by the summed mass of its topics...
            seed, share = _random(seed)
            topic[i] = min(pick_lane(load(sums, i, last), share), size - 1)
        for i in group:  # ...and then one of those.
            seed, share = _random(seed)
            lane = chosen = np.int64(topic[i])
            goal = share * sums[i, np.uint64(last + lane)]
            for j in range(0, last, WIDTH):
                chosen += WIDTH * (sums[i, np.uint64(j + lane)] < goal)
            topic[i] = chosen

        for i in group:
            by_word[word[i], topic[i]] += one
            by_text[text[i], topic[i]] += one
            own[0, topic[i]] += one
    return own[0, :size]


@kernel
def tally(rows: np.ndarray, topics: np.ndarray, counts: np.ndarray) -> None:
    for t in range(len(rows)):
        counts[rows[t], topics[t]] += 1


@kernel
def infer(
    words: np.ndarray,
    offsets: np.ndarray,
    by_word: np.ndarray,
    alpha: np.ndarray,
    rounds: int,
    tolerance: float,
    mixtures: np.ndarray,
) -> None:
    """Fill in each text's mixture, given P(word | topic) in `by_word`.

    This is the sampler with each draw replaced by its expectation (Asuncion et al., 2009), so a
    text always gets the same mixture.
    """
    width, zero = by_word.shape[1], splat(np.float32(0))
    shares = padded_zeros(np.diff(offsets).max(), width, by_word)
    own = padded_zeros(3, width, by_word)  # The counts, those of the last round, and the prior.
    own[2, : len(alpha)] = alpha
    for i in range(len(offsets) - 1):
        text = words[offsets[i] : offsets[i + 1]]
        own[:2], shares[: len(text)] = 0, 0
        for _ in range(rounds):
            for t in range(len(text)):
                mass = zero
                for j in range(0, width, WIDTH):
                    others = maximum(load(own, 0, j) - load(shares, t, j), zero)
                    odds = (others + load(own, 2, j)) * load(by_word, text[t], j)
                    store(own, 0, j, others)
                    store(shares, t, j, odds)
                    mass += odds
                scale = splat(np.float32(1) / total(mass))
                for j in range(0, width, WIDTH):
                    store(shares, t, j, load(shares, t, j) * scale)
                    store(own, 0, j, load(own, 0, j) + load(shares, t, j))
            gains = zero
            for j in range(0, width, WIDTH):
                gains = maximum(gains, load(own, 0, j) - load(own, 1, j))
                store(own, 1, j, load(own, 0, j))
            if largest(gains) <= tolerance * len(text):
                break
        for k in range(len(alpha)):
            mixtures[i, k] = own[0, k] + alpha[k]
        mixtures[i] /= mixtures[i].sum()


@kernel
def log_likelihoods(
    words: np.ndarray, offsets: np.ndarray, by_word: np.ndarray, mixtures: np.ndarray
) -> np.ndarray:
    """Of each text's words, under its mixture."""
    found = np.zeros(len(mixtures))
    for i in range(len(mixtures)):
        for word in words[offsets[i] : offsets[i + 1]]:
            probability = 0.0
            for k in range(mixtures.shape[1]):
                probability += mixtures[i, k] * by_word[word, k]
            found[i] += np.log(probability)
    return found
