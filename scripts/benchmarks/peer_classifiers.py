"""scikit-learn, fastText and a plain PyTorch CNN, each from `__label__` lines to a saved model.

The text is already cut into words, which lets every peer split at spaces, its quickest way.
"""

import contextlib
import ctypes
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Predict = Callable[[list[str]], list[str]]
MARK = "__label__"


def read(path: Path) -> tuple[list[str], list[str]]:
    pairs = [line[len(MARK) : -1].partition(" ") for line in path.open(encoding="utf-8")]
    return [text for *_, text in pairs], [label for label, *_ in pairs]


def scikit_learn(estimator: Any, ngrams: int, saved: Path, source: Path) -> Predict:
    from sklearn.base import clone
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline

    words = {"tokenizer": str.split, "token_pattern": None, "lowercase": False}
    vectorizer = CountVectorizer(ngram_range=(1, ngrams), binary=True, dtype=np.float32, **words)
    model = make_pipeline(vectorizer, clone(estimator)).fit(*read(source))
    saved.write_bytes(pickle.dumps(model))
    return model.predict


@contextlib.contextmanager
def _zeroed_memory() -> Iterator[None]:
    ctypes.CDLL(None).mallopt(-6, 255)
    try:
        yield
    finally:
        ctypes.CDLL(None).mallopt(-6, 0)


def fasttext(settings: dict[str, Any], saved: Path, source: Path) -> Predict:
    import fasttext

    # With under ten threads fastText leaves part of its matrix unset, which only zeros make safe.
    # glibc's M_PERTURB of 255 has malloc return them.
    with _zeroed_memory():
        model = fasttext.train_supervised(str(source), verbose=0, **settings)
    model.save_model(str(saved))
    return lambda texts: model.predict(texts)[0]


def plain_cnn(epochs: int, device: str, saved: Path, source: Path) -> Predict:
    """Kim's CNN as tutorials write it: each shuffled batch is padded to its longest text."""
    import torch
    from torch import nn
    from torch.nn.utils.rnn import pad_sequence

    texts, labels = read(source)
    classes, words = sorted(set(labels)), dict.fromkeys(" ".join(texts).split())
    ids = {word: i for i, word in enumerate(words, 1)}
    table = nn.Embedding(len(ids) + 1, 100, padding_idx=0)
    nn.init.uniform_(table.weight[1:], -0.25, 0.25)
    convolutions = nn.ModuleList(nn.Conv1d(100, 100, w, padding=w // 2) for w in (3, 4, 5))
    head = nn.Sequential(nn.Dropout(0.5), nn.Linear(300, len(classes)))
    model = nn.ModuleList([table, convolutions, head]).to(device)

    def encode(text: str) -> torch.Tensor:
        return torch.tensor([ids.get(word, 0) for word in text.split()] or [0])

    def scores(rows: list[torch.Tensor]) -> torch.Tensor:
        x = table(pad_sequence(rows, batch_first=True).to(device)).mT
        return head(torch.cat([layer(x).relu().max(2).values for layer in convolutions], 1))

    rows, gold = list(map(encode, texts)), torch.tensor(list(map(classes.index, labels)))
    optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(rows)).split(50):
            optimizer.zero_grad()
            found = scores([rows[i] for i in batch.tolist()])
            nn.functional.cross_entropy(found, gold[batch].to(device)).backward()
            optimizer.step()
    torch.save(model.eval().state_dict(), saved)

    @torch.inference_mode()
    def predict(texts: list[str]) -> list[str]:
        batches = (list(map(encode, texts[i : i + 50])) for i in range(0, len(texts), 50))
        return [classes[i] for batch in batches for i in scores(batch).argmax(1).tolist()]

    return predict
