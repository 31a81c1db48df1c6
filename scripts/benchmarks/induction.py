"""An iteration of Baum-Welch against hmmlearn's, with 45 states on the WSJ sample."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.timing import report, timed
from dnlp import cores
from dnlp.data.named import locate
from dnlp.learners.baum_welch import BaumWelch, syntactic_vectors
from dnlp.models.induced_hmm import GaussianHMM, MultinomialHMM
from dnlp.tasks.induction import TagInduction

_ITERATIONS = 6


def _compare(title: str, model: Any, corpus: Any, peer: Any, observed: np.ndarray) -> None:
    """Both go on from our first iteration, so that neither is timed while it initialises."""
    steps = BaumWelch(_ITERATIONS + 1).fit(model, corpus)
    next(steps)
    following = np.exp(model.transitions[:, :-1])
    following /= following.sum(1, keepdims=True)
    peer.startprob_, peer.transmat_ = following[-1], following[:-1]
    if isinstance(model, GaussianHMM):
        peer.means_, peer.covars_ = model.means.copy(), model.variances.copy()
    else:
        peer.emissionprob_ = np.exp(model.emissions.T)
    ours, progress = timed(partial(list, steps))
    theirs, _ = timed(partial(peer.fit, observed, corpus.sentences.lengths))
    losses = progress[-1].scalars["loss"], -peer.monitor_.history[-1] / len(observed)
    quality = "loss {:.2f}, which counts each sentence's end, and {:.2f}".format(*losses)
    times = (f"{x / _ITERATIONS * 1e3:.0f} ms" for x in (ours, theirs))
    report(title, "hmmlearn", *times, theirs / ours, quality)


def run(args: Namespace) -> None:
    from hmmlearn import hmm

    task = TagInduction()
    task.fit(corpus := task.read(locate("named:wsj-sample/*.mrg")))
    settings = {"n_iter": _ITERATIONS, "tol": -np.inf, "init_params": ""}
    settings |= {"n_components": task.states, "implementation": "scaling"}
    for dim, threads in (100, None), (100, 1), (20, None):
        vectors = syntactic_vectors(corpus, dim, None, epochs=20)
        observed = vectors.of(corpus.words.types)[corpus.words.ids].astype(float)
        with cores.limited(threads), cores.blas_threads():
            title = f"Gaussian, {dim} wide, {cores.count()} thread(s)"
            peer = hmm.GaussianHMM(params="stm", **settings)
            _compare(title, GaussianHMM(task, vectors), corpus, peer, observed)
    peer = hmm.CategoricalHMM(**settings)
    _compare("multinomial", MultinomialHMM(task), corpus, peer, corpus.words.ids[:, None])
