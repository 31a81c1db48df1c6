"""The peers' taggers: a character BiLSTM (25) and word vectors into a BiLSTM (200) and a CRF.

Each turns examples into a batch, has a loss for a batch, and tags lists of strings.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
import torchcrf
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from dnlp.data.arrays import Column
from dnlp.data.corpus import Example
from dnlp.data.schemes import find_spans
from dnlp.data.vocabulary import Vocabulary
from dnlp.nn import WordEmbedder


class Plain(nn.Module):
    """What one writes by hand: packed LSTMs and pytorch-crf, with sparse word gradients."""

    name = "plain loop"

    def __init__(self, words: WordEmbedder, characters: Vocabulary, labels: list[str]) -> None:
        super().__init__()
        self.characters, self.labels = characters, labels
        self.word_id = cache(lambda word: int(words.encode([word]).values[0]))
        table = words.table.weight.detach().clone()
        self.words = nn.Embedding.from_pretrained(table, freeze=False, sparse=True)
        self.letters = nn.Embedding(len(characters) + 1, 25)
        self.speller = nn.LSTM(25, 25, bidirectional=True)
        self.lstm = nn.LSTM(words.output_dim + 50, 200, bidirectional=True)
        self.dropout, self.output = nn.Dropout(0.5), nn.Linear(400, len(labels))
        self.crf = torchcrf.CRF(len(labels))

    def _padded(self, rows: list[list[int]]) -> Tensor:
        width = max(map(len, rows))
        ids = torch.from_numpy(np.array([row + [0] * (width - len(row)) for row in rows], int))
        return ids.T.contiguous().to(self.output.weight.device)

    def batch(self, examples: Sequence[Example]) -> Any:
        words = [list(map(self.word_id, x.tokens)) for x in examples]
        letters = [[self.characters[c] for c in word] for x in examples for word in x.tokens]
        tags = [list(map(self.labels.index, x.tags or ())) for x in examples]
        lengths = (torch.tensor(list(map(len, rows))) for rows in (words, letters))
        return *map(self._padded, (words, letters, tags)), *lengths

    def _emissions(self, batch: Any) -> tuple[Tensor, Tensor]:
        words, letters, _, lengths, word_lengths = batch
        packed = pack_padded_sequence(self.letters(letters), word_lengths, enforce_sorted=False)
        spelled = torch.cat(list(self.speller(packed)[1][0]), 1).split(lengths.tolist())
        x = self.dropout(torch.cat([self.words(words), pad_sequence(list(spelled))], 2))
        states = self.lstm(pack_padded_sequence(x, lengths, enforce_sorted=False))[0]
        mask = (torch.arange(len(words))[:, None] < lengths).to(words.device)
        return self.output(self.dropout(pad_packed_sequence(states)[0])), mask

    def loss(self, batch: Any) -> Tensor:
        emissions, mask = self._emissions(batch)
        return -self.crf(emissions, batch[2], mask, reduction="mean")

    def tag(self, sentences: list[list[str]], batch_size: int) -> list[list[str]]:
        order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
        paths = {}
        for start in range(0, len(order), batch_size):
            rows = order[start : start + batch_size]
            batch = self.batch([Example(sentences[i]) for i in rows])
            paths.update(zip(rows, self.crf.decode(*self._emissions(batch)), strict=True))
        return [[self.labels[tag] for tag in paths[i]] for i in range(len(order))]


class Flair(nn.Module):
    """Flair's SequenceTagger, with frozen word vectors: its default, and the faster setting."""

    name = "Flair"

    def __init__(self, words: WordEmbedder, characters: Vocabulary, labels: list[str]) -> None:
        super().__init__()
        import flair
        from flair.embeddings import CharacterEmbeddings, StackedEmbeddings, WordEmbeddings

        flair.logger.setLevel("ERROR")
        self.flair, self.labels = flair, labels
        letters, tags = flair.data.Dictionary(), flair.data.Dictionary(add_unk=False)
        for dictionary, items in (letters, characters), (tags, labels):
            for item in items:
                dictionary.add_item(item)
        vocabulary = {word: row - 1 for word, row in words.table.vocabulary.items()}
        table = WordEmbeddings(None, vocab=vocabulary, embedding_length=words.output_dim)
        table.embedding.weight.data[:-1] = words.table.weight.data[1:]
        stack = StackedEmbeddings([table, CharacterEmbeddings(letters)])
        self.tagger = flair.models.SequenceTagger(
            stack, tags, "ner", hidden_size=200, reproject_embeddings=False
        )

    def _sentence(self, example: Example) -> Any:
        sentence = self.flair.data.Sentence(example.tokens)
        spans = find_spans(Column.from_strings(example.tags or ()), np.array([0, len(sentence)]))
        for first, last, label in zip(spans.first, spans.last, spans.labels.strings(), strict=True):
            sentence[int(first) : int(last) + 1].add_label("ner", label)
        return sentence

    def batch(self, examples: Sequence[Example]) -> list[Any]:
        return list(map(self._sentence, examples))

    def loss(self, batch: list[Any]) -> Tensor:
        loss = self.tagger.forward_loss(batch)[0] / len(batch)
        for sentence in batch:  # As its trainer does for embeddings that are being learned.
            sentence.clear_embeddings()
        return loss

    def tag(self, inputs: list[list[str]], batch_size: int) -> list[list[str]]:
        sentences = list(map(self.flair.data.Sentence, inputs))
        self.tagger.predict(sentences, batch_size, label_name="out", force_token_predictions=True)
        return [[token.get_label("out").value for token in sentence] for sentence in sentences]
