"""How well a topic's words go together: normalised pointwise mutual information (Bouma, 2009)."""

import numpy as np
from scipy.sparse import csc_array

from dnlp.data.arrays import Ragged

TOP_WORDS = 10


def npmi_by_text(texts: Ragged, top_words: np.ndarray) -> np.ndarray:
    """A value for each text. Their mean is the mean NPMI of all pairs in a row of `top_words`.

    A probability is a share of the texts. A pair scores 1 if its words are always together, and 0
    if they are independent. It also scores 0 if they never meet, which in a few hundred texts says
    little. That is no sum over texts, so each text's value adds its influence on the mean, from
    which comparisons find their intervals.
    """
    owners, size = np.arange(len(texts)).repeat(texts.lengths), top_words.shape[1]
    shape = len(texts), 1 + max(texts.values.max(initial=0), top_words.max())
    counts = csc_array((np.ones(len(owners)), (owners, texts.values)), shape)
    values, is_pair = np.zeros(len(texts)), ~np.eye(size, dtype=bool)
    for words in top_words:
        has = (counts[:, words].toarray() > 0).astype(float)
        both = has.T @ has / len(texts)
        varies = is_pair & (both > 0) & (both < 1)
        joint, alone = np.where(varies, both, 0.5), both.diagonal().clip(0.5 / len(texts))
        apart = np.log(alone) + np.log(alone)[:, None]
        npmi = np.where(varies, apart / np.log(joint) - 1, both == 1)
        by_alone = 2 * (varies / np.log(joint)).sum(1) / alone
        by_joint = varies * -apart / np.log(joint) ** 2 / joint
        pulls = has @ by_alone + (has @ by_joint * has).sum(1)
        values += npmi[is_pair].sum() + pulls - pulls.mean()
    return values / (len(top_words) * is_pair.sum())
