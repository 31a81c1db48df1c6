"""Clusters of word vectors, named as Brown clusters are (Turian, Ratinov and Bengio, 2010)."""

import warnings

import numpy as np

from dnlp import cores
from dnlp.errors import UserError

_FITTED_WORDS = 50_000  # The commonest. The others join the nearest cluster.


def paths(units: np.ndarray, count: int, seed: int) -> list[str]:
    """Each row's k-means cluster, as the path to it in Ward's tree over the centres."""
    from scipy.cluster.hierarchy import linkage
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    fitted = units[: max(_FITTED_WORDS, count)]
    if (count := min(count, len(fitted))) < 2:
        raise UserError("There must be two clusters or more.")
    with cores.blas_threads(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Equal vectors leave clusters empty.
        means = KMeans(count, n_init=1, max_iter=50, random_state=seed).fit(fitted)
        found = means.predict(units)
    merges = linkage(means.cluster_centers_, "ward")[:, :2].astype(int).tolist()
    names = [""] * (2 * count - 1)
    for parent, children in reversed(list(enumerate(merges, count))):
        for bit, child in enumerate(children):
            names[child] = f"{names[parent]}{bit}"
    return [names[cluster] for cluster in found.tolist()]
