"""LSTM language models as they are usually written: plain PyTorch, in fp32."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data.files import read_lines


class Characters(nn.Module):
    """Kim et al.'s (2016) CNN and highway layers, over each token padded to the longest word."""

    def __init__(
        self, words: list[str], dim: int, widths: list, filters: list, highways: int
    ) -> None:
        super().__init__()
        letters = {x: i for i, x in enumerate(sorted({*"".join(words)}), 3)}
        rows = [torch.tensor([1, *map(letters.get, word), 2]) for word in words]
        self.register_buffer("spellings", nn.utils.rnn.pad_sequence(rows, batch_first=True))
        self.table = nn.Embedding(len(letters) + 3, dim, padding_idx=0)
        self.convolutions = nn.ModuleList(map(nn.Conv1d, [dim] * len(widths), filters, widths))
        self.embedding_dim = size = sum(filters)
        self.highways = nn.ModuleList(nn.Linear(size, 2 * size) for _ in range(highways))

    def forward(self, words: Tensor) -> Tensor:
        letters = self.table(self.spellings[words.flatten()]).mT
        x = torch.cat([layer(letters).max(2).values for layer in self.convolutions], 1).tanh()
        for layer in self.highways:
            transformed, gate = layer(x).chunk(2, 1)
            x = torch.lerp(x, transformed.relu(), (gate - 2).sigmoid())
        return x.view(*words.shape, -1)


class PlainLanguageModel(nn.Module):
    """Has the sizes and settings of one of dnlp's `papers/` configs."""

    def __init__(self, train: Path, config: dict[str, Any], device: str) -> None:
        super().__init__()
        model, self.learner = config["model"], config["learner"]
        self.ids = {word: i for i, word in enumerate(sorted(set(self._words(train))))}
        size, self.steps, chars = (
            model["encoder"]["hidden_dim"],
            model["steps"],
            model["embedders"]["chars"],
        )
        self.embed: Any = nn.Embedding(len(self.ids), size)
        if chars:
            settings = (chars[key] for key in ("dim", "widths", "filters", "highways"))
            self.embed = Characters(list(self.ids), *settings)
        self.lstm = nn.LSTM(self.embed.embedding_dim, size, 2, dropout=model["encoder"]["dropout"])
        self.before, self.after = nn.Dropout(model["input_dropout"]), nn.Dropout(model["dropout"])
        self.project = nn.Linear(size, len(self.ids))
        for weight in self.parameters():
            nn.init.uniform_(weight, -model["init"], model["init"])
        if chars:
            nn.init.zeros_(self.embed.table.weight[0])
        self.device = device
        self.to(device)
        self.text = self._encode(train)

    @staticmethod
    def _words(path: Path) -> list[str]:
        return [word for line in read_lines(path) for word in [*line.split(), "</s>"]]

    def _encode(self, path: Path) -> Tensor:
        return torch.tensor([self.ids[x] for x in ["</s>", *self._words(path)]], device=self.device)

    def _losses(self, text: Tensor, steps: int) -> Iterator[Tensor]:
        state = None
        for start in range(0, len(text) - 1, steps):
            words = text[start : start + steps + 1]
            outputs, state = self.lstm(self.before(self.embed(words[:-1])), state)
            state = tuple(x.detach() for x in state)
            logits = self.project(self.after(outputs)).flatten(0, 1)
            yield F.cross_entropy(logits, words[1:].flatten(), reduction="sum")

    def epoch(self) -> Iterator[bool]:
        """Yields after each step."""
        size, optimizer = (
            self.learner["batch_size"],
            torch.optim.SGD(self.parameters(), self.learner["lr"]),
        )
        streams = self.text[: len(self.text) // size * size].view(size, -1).T.contiguous()
        for loss in self._losses(streams, self.steps):
            optimizer.zero_grad()
            (loss / size).backward()
            nn.utils.clip_grad_norm_(self.parameters(), self.learner["clip"])
            optimizer.step()
            yield True

    @torch.no_grad()
    def perplexity(self, path: Path) -> float:
        self.eval()
        text = self._encode(path)[:, None]
        return float((sum(self._losses(text, 500)) / (len(text) - 1)).exp())
