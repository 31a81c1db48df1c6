"""A pretrained Transformer as an embedder. It needs the `transformers` extra."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.data import batching
from dnlp.data.arrays import Ragged, offsets_of, ranges
from dnlp.data.vectors import Vectors
from dnlp.devices import to_device
from dnlp.errors import MissingData, UserError
from dnlp.nn.embedders import ContextEmbedder

_PIECES_AT_ONCE, _LONGEST_WINDOW = 8192, 512


def slide(texts: Ragged, room: int) -> tuple[Ragged, np.ndarray]:
    """Cut rows into windows that overlap by half, and find each value where it is most central.

    Returns:
        The windows, and for each of `texts.values` its place in their `values`.
    """
    stride, spare = room // 2, (texts.lengths - room).clip(0)
    counts = 1 + -(-spare // stride)
    owners = np.arange(len(texts)).repeat(counts)
    turns = ranges(np.zeros_like(counts), counts)
    starts = texts.offsets[owners] + np.minimum(turns * stride, spare[owners])
    lengths = texts.lengths[owners].clip(max=room)
    windows = Ragged(texts.values[ranges(starts, lengths)], offsets_of(lengths))

    places, rows = np.arange(len(texts.values)), texts.owners()
    nearest = (places - texts.offsets[rows] - (room - stride) // 2) // stride
    chosen = offsets_of(counts)[rows] + nearest.clip(0, counts[rows] - 1)
    return windows, windows.offsets[chosen] + places - starts[chosen]


class TransformerEmbedder(ContextEmbedder):
    """A word's vector is the last layer's state of its pieces (Devlin et al., 2019).

    Args:
        name: a model on the Hugging Face Hub, or a folder with one.
        freeze: leave its weights as they are.
        pooling: of a word's pieces.
        recase: read `JAPAN` as `Japan` where that has fewer pieces, as a headline's words do.
        window: the most pieces that it reads at once; by default all that it can, up to 512.
        architecture: as JSON, for an embedder that is about to be loaded. `name` is then unused.
    """

    def __init__(
        self,
        words: Mapping[str, int],
        name: str | None = None,
        freeze: bool = False,
        pooling: Literal["first", "mean"] = "first",
        recase: bool = False,
        window: int | None = None,
        architecture: str | None = None,
    ) -> None:
        super().__init__()
        self._tokenizer: Any = None  # It comes with the weights.
        if architecture:
            settings = json.loads(architecture)
            self.network, self._marks = _blank(settings["network"]), settings["marks"]
        elif name:
            self.network, self._tokenizer, self._marks = _pretrained(name)
        else:
            raise UserError("name a Transformer, such as distilbert/distilbert-base-cased")
        self.network.requires_grad_(not freeze)
        self.freeze, self.pooling, self.recase = freeze, pooling, recase
        self.output_dim = self.network.config.hidden_size

        longest, marks = self._marks["longest"], len(self._marks["before"] + self._marks["after"])
        if window is not None and not marks + 2 <= window <= longest:
            raise UserError(f"window must be from {marks + 2} to {longest}, got {window}")
        self._room = (window or min(longest, _LONGEST_WINDOW)) - marks
        # A saved model holds it all, and must need neither the Hub nor the folder.
        network = _only_sizes(self.network.config.to_dict())
        architecture = json.dumps({"network": network, "marks": self._marks})
        self.saved_settings = {"name": None, "architecture": architecture}

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.freeze)  # What is frozen has no dropout.

    def pretrained_parameters(self) -> list[Tensor]:
        return list(self.network.parameters())

    def encode(self, words: Sequence[str]) -> Ragged:
        rows = self._cut(words)
        capitals = [i for i, word in enumerate(words) if self.recase and word.isupper()]
        for i, pieces in zip(
            capitals, self._cut([words[i].title() for i in capitals]), strict=True
        ):
            rows[i] = min(rows[i], pieces, key=lambda x: (self._marks["unknown"] in x, len(x)))
        return Ragged.from_rows(rows)

    def _cut(self, words: Sequence[str]) -> list[list[int]]:
        self._tokenizer.encode_special_tokens = True  # A user's "[SEP]" is only text.
        # Byte-level vocabularies spell the start of a word with the space before it.
        cut = self._tokenizer.encode_batch([f" {x}" for x in words], add_special_tokens=False)
        return [x.ids or [self._marks["unknown"]] for x in cut]

    def forward(self, ids: Ragged, offsets: np.ndarray) -> Tensor:
        windows, places = slide(Ragged(ids.values, ids.offsets[offsets]), self._room)
        groups = batching.for_inference(windows.lengths, _PIECES_AT_ONCE)
        states = torch.cat([self._read(windows, rows) for rows in groups])
        order = np.concatenate(groups)
        rows = np.argsort(ranges(windows.offsets[order], windows.lengths[order]))[places]
        if self.pooling == "first":
            return states.index_select(0, to_device(rows[ids.offsets[:-1]], states.device))
        pieces, starts = (to_device(x, states.device) for x in (rows, ids.offsets[:-1]))
        return F.embedding_bag(pieces, states, starts, mode="mean")

    def _read(self, windows: Ragged, rows: np.ndarray) -> Tensor:
        """(N, D) the states of these windows' pieces, end to end."""
        before, after = self._marks["before"], self._marks["after"]
        real = np.pad(windows.grid(rows)[1], [(0, 0), (len(before), len(after))])
        ends = len(before) + windows.lengths[rows, None]
        pieces = np.zeros(real.shape, np.int64)
        pieces[real], pieces[:, : len(before)] = windows.take(rows).values, before
        np.put_along_axis(pieces, ends + np.arange(len(after)), np.array(after, np.int64), 1)
        mask = np.arange(real.shape[1]) < ends + len(after)
        inputs, seen, kept = (
            to_device(x, self.network.device) for x in (pieces, mask, np.flatnonzero(real))
        )
        states = self.network(input_ids=inputs, attention_mask=seen).last_hidden_state
        return states.flatten(0, 1).index_select(0, kept).float()

    def vectors(self) -> Vectors:
        """Those of its pieces, before any layer."""
        pieces = self._tokenizer.get_vocab()
        names = sorted(pieces, key=pieces.__getitem__)
        table = self.network.get_input_embeddings().weight.numpy(force=True)
        return Vectors(names, table[[pieces[name] for name in names]])

    def get_extra_state(self) -> np.ndarray | None:
        return self._tokenizer and np.frombuffer(self._tokenizer.to_str().encode(), np.uint8)

    def set_extra_state(self, state: np.ndarray) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_buffer(state.tobytes())


def _library() -> Any:
    try:
        import transformers
    except ImportError as error:
        raise UserError(
            "this needs an extra: in dnlp's folder, pip install '.[transformers]'"
        ) from error
    transformers.logging.set_verbosity_error()  # It would list the unused weights of a head.
    transformers.logging.disable_progress_bar()
    return transformers


def _only_sizes(config: dict[str, Any]) -> dict[str, Any]:
    """Without the settings that hold a path, or that name code to fetch and run."""
    unsafe = ("auto_map", "_implementation", "quantization_config")
    return {k: x for k, x in config.items() if not (k.startswith("_") or k.endswith(unsafe))}


def _blank(config: dict[str, Any]) -> Any:
    library = _library()
    sizes = library.AutoConfig.for_model(**_only_sizes(config))
    return library.AutoModel.from_config(sizes, trust_remote_code=False, dtype=torch.float32)


def _pretrained(name: str) -> tuple[Any, Any, dict[str, Any]]:
    """The network, its tokenizer, and the special pieces that go around a window."""
    library, source = _library(), Path(name).expanduser() if name[0] == "~" else name
    try:
        wrapper = library.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        network = library.AutoModel.from_pretrained(
            source, trust_remote_code=False, dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        is_local = name.startswith((".", "/", "~")) or Path(name).exists()
        cause = shorten(str(error), 300) if Path(source).exists() or not is_local else "not found"
        kind = UserError if is_local else MissingData
        raise kind(f"cannot load the Transformer {name}: {cause}") from error
    if network.config.is_encoder_decoder or not wrapper.is_fast:
        raise UserError(f"{name} must have one stack of layers and a fast tokenizer, as BERT has")
    tokenizer = wrapper.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    probe = tokenizer.encode("a")
    own = np.flatnonzero(np.array(probe.special_tokens_mask) == 0)
    positions = getattr(network.config, "max_position_embeddings", _LONGEST_WINDOW)
    marks = {"before": probe.ids[: own[0]], "after": probe.ids[own[-1] + 1 :]}
    longest = min(wrapper.model_max_length, positions)
    return network, tokenizer, marks | {"unknown": wrapper.unk_token_id or 0, "longest": longest}
