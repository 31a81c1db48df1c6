"""Finding the topics of texts, with no labels."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from dnlp.data import documents as reading
from dnlp.data.archives import is_archive
from dnlp.data.arrays import Ragged
from dnlp.data.documents import Documents
from dnlp.data.files import escaped
from dnlp.errors import UserError, require_positive
from dnlp.features.words import Splitting, WordIndex
from dnlp.kernels.cpu.bags import merge_repeats
from dnlp.tasks import text_output
from dnlp.tasks.base import Statistics
from dnlp.tasks.coherence import TOP_WORDS, npmi, presence
from dnlp.tasks.texts import OfTexts

log = logging.getLogger(__name__)

_FEWEST_FILES = 10  # So few are no collection of texts, but each a file of them.
_HALVES = "n't ca wo ai sha does did"  # What splitting makes of can't, doesn't and their like.


class Mixed(NamedTuple):
    """A topic model's predictions. Scores and output need different parts, so those are lazy."""

    words: Ragged
    coherence: np.ndarray  # (K,) in the training texts.
    mixtures: Callable[[Ragged], np.ndarray]  # (N, K)
    log_likelihoods: Callable[[Ragged, np.ndarray], np.ndarray] | None  # (N,) under mixtures.


class TopicModelling(OfTexts):
    """Scored by coherence and, if the model has probabilities, by held-out perplexity.

    Args:
        tokenizer, lowercase: as for `WordIndex`.
        min_count: words in fewer of the training texts are left out.
        max_share: and so are those in more than this share of them.
        stop_words: and these, or scikit-learn's English ones; and all that have no letter.
    """

    metric, model_metrics = "npmi", ("npmi",)
    higher_is_better = has_quick_epochs = is_unsupervised = True

    def __init__(
        self,
        tokenizer: Splitting = "words",
        lowercase: bool = True,
        min_count: int = 2,
        max_share: float = 0.5,
        stop_words: Literal["english"] | Sequence[str] | None = "english",
    ) -> None:
        super().__init__(tokenizer, lowercase)
        require_positive(min_count=min_count, max_share=max_share)
        self.min_count, self.max_share, self.stop_words = min_count, max_share, stop_words
        self._train: Ragged | None = None

    def read(self, path: str | Path, labelled: bool = True, **settings: Any) -> Documents:
        """Any labels are ignored. What is to be learned or scored has no blank texts."""
        format, how = settings.get("format"), self._settings(False, settings)
        found = reading.read(path, format, how)
        is_few = found.format == "folders" and len(found) < _FEWEST_FILES
        if is_few and not format and self.layout.get("format", "files") == "files":
            is_flat = len({Path(str(place)).parent for place in found.places}) == 1
            found = reading.read(path, "files", how) if is_flat else found
        if labelled and not (found := found.select(_not_blank(found.texts))):
            raise UserError(f"{found.source}: there are no texts in it.")
        return found

    def stream(self, path: str | Path, **settings: Any) -> Iterator[Documents]:
        if self.layout.get("format") == "files" and (Path(path).is_dir() or is_archive(path)):
            return iter([self.read(path, False, **settings)])
        return super().stream(path, **settings)

    def _stopped(self) -> Callable[[str], bool]:
        """Whether a word is left out, however common it is."""
        listed = self.stop_words or []
        if is_english := listed == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            listed = [*ENGLISH_STOP_WORDS, *_HALVES.split()]
        (index := WordIndex("spaces")).number(listed, add=True)
        stops = set(index.strings)

        def is_stopped(word: str) -> bool:
            is_scrap = is_english and (word[0] == "'" or (len(word) == 1 and word.isascii()))
            return is_scrap or word.lower() in stops or not any(map(str.isalpha, word))

        return is_stopped

    def fit(self, train: Documents, **_: Any) -> None:
        self._remember(train)
        words = self.vocabulary.number(train.texts, add=True)
        distinct = merge_repeats(words.values, words.offsets)[0]
        texts = np.bincount(distinct, minlength=len(self.vocabulary.strings))
        is_kept = (texts >= self.min_count) & (texts <= self.max_share * len(train))
        is_kept &= ~np.fromiter(map(self._stopped(), self.vocabulary.strings), bool)
        if is_kept.sum() < 2:
            raise UserError(
                f"{train.source}: in its {len(train):,} training text(s), too few words are left. "
                "Give a text on each line, or change task.min_count, max_share or stop_words."
            )
        self.vocabulary.keep(np.flatnonzero(is_kept))
        self._train = Ragged((is_kept.cumsum() - 1)[words.values], words.offsets).where(
            is_kept[words.values]
        )
        vars(self).pop("_presence", None)
        log.info(
            f"Training on {len(train):,} texts and {len(self._train.values):,} of their "
            f"{len(words.values):,} words, which are of {is_kept.sum():,} types."
        )

    @cached_property
    def _presence(self) -> Any:
        assert self._train is not None
        return presence(self._train, len(self.vocabulary.strings))

    def coherence(self, top_words: np.ndarray) -> np.ndarray:
        """Of each row of words, in the training texts. Held-out ones are too few to tell it."""
        return np.array([npmi(self._presence, words) for words in top_words])

    def word_ids(self, data: Documents) -> Ragged:
        """Each text's words that are in `vocabulary`."""
        words = self.vocabulary.number(data.texts)
        return words.where(words.values >= 0)

    def check(self, data: Documents) -> None:
        if (self.word_ids(data).lengths < 2).all():
            log.warning(
                f"{data.source}: no scored text has two known words, so perplexity is unknown."
            )

    def statistics(self, data: Documents, mixed: Mixed) -> Statistics:
        """Every other word of a text gives its mixture, and the rest are scored under that."""
        words = mixed.words
        found = {"texts": np.ones(len(words), np.int64)}
        found["npmi"] = np.full(len(words), mixed.coherence.mean())
        if mixed.log_likelihoods:
            places = np.arange(len(words.values)) - words.offsets[:-1].repeat(words.lengths)
            seen, held = words.where(places % 2 == 0), words.where(places % 2 == 1)
            found["log_likelihood"] = mixed.log_likelihoods(held, mixed.mixtures(seen))
            found["tokens"] = held.lengths
        return found

    def metrics(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        found = {"npmi": totals["npmi"] / totals["texts"], "texts": totals["texts"]}
        if (tokens := totals.get("tokens")) is None:
            return found
        perplexity = math.exp(-totals["log_likelihood"] / tokens) if tokens else math.inf
        return {"perplexity": perplexity, **found, "tokens": tokens}

    def samples(self, model: Any) -> list[str]:
        topics = model.describe(TOP_WORDS)["topics"]
        return [
            f"{k:>3} {x['share']:6.1%}  {escaped(' '.join(x['words']))}"
            for k, x in enumerate(topics)
        ]

    def _findings(self, mixed: Mixed) -> Iterator[dict[str, Any]]:
        mixtures = mixed.mixtures(mixed.words)
        columns = mixtures.argmax(1), mixtures.astype(float).round(6), mixed.words.lengths
        for topic, mixture, words in zip(*(x.tolist() for x in columns), strict=True):
            yield {"topic": topic if words else None, "mixture": mixture, "known_words": words}

    def records(self, data: Documents, mixed: Mixed) -> Iterator[dict[str, Any]]:
        return (
            x | {"text": text} for x, text in zip(self._findings(mixed), data.texts, strict=True)
        )

    def render(self, data: Documents, mixed: Mixed, format: str | None) -> Iterator[str]:
        records, tables = self._findings(mixed), text_output.SEPARATORS
        if format or data.format not in tables:
            format = format or text_output.usual_format(data)
        if format is None or format in tables:
            header = ["topic", *(f"topic {k}" for k in range(len(mixed.coherence)))]
            rows = (["" if x["topic"] is None else x["topic"], *x["mixture"]] for x in records)
            return text_output.as_table(data, format, header, rows)
        if format == "text":
            return (" ".join(f"{share:.6f}" for share in x["mixture"]) for x in records)
        if format != "jsonl":
            raise UserError(f"A topic model has no --format {format}. Use text, csv, tsv or jsonl.")
        return text_output.as_json_lines(data, records)


def _not_blank(texts: Sequence[str]) -> list[int]:
    return [i for i, text in enumerate(texts) if text.strip()]
