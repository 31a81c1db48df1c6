"""Tag schemes: the ways of writing spans as one tag a token.

       Ada    Lovelace  in  Rome   Italy
IOB1   I-PER  I-PER     O   I-LOC  B-LOC    B only parts neighbours of one type
IOB2   B-PER  I-PER     O   B-LOC  B-LOC
BIOES  B-PER  E-PER     O   S-LOC  S-LOC
BILOU  B-PER  L-PER     O   U-LOC  U-LOC
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dnlp.data.arrays import Column, ranges
from dnlp.errors import UserError, suggest

# The prefixes of a span's first, inner, last and only token.
SCHEMES = {"IOB2": "BIIB", "IOB1": "IIII", "BIOES": "BIES", "BILOU": "BILU"}
OPENING, CLOSING = "BSU", "ELSU"


@dataclass(frozen=True)
class Spans:
    """The spans of a corpus in reading order, by their tokens' positions in it."""

    first: np.ndarray
    last: np.ndarray
    labels: Column

    def __len__(self) -> int:
        return len(self.first)

    def clear_of(self, flagged: np.ndarray) -> "Spans":
        """The spans that contain no flagged token."""
        before = np.concatenate([[0], np.cumsum(flagged)])
        keep = before[self.last + 1] == before[self.first]
        labels = Column(self.labels.types, self.labels.ids[keep])
        return Spans(self.first[keep], self.last[keep], labels)


def split_tag(tag: str) -> tuple[str, str]:
    """`B-PER` as ("B", "PER"), `O` as ("O", ""), and an untyped `B` as ("B", "")."""
    prefix, dash, label = tag.partition("-")
    if tag != "O" and not (len(prefix) == 1 and prefix in "BIESLU" and bool(dash) == bool(label)):
        raise UserError(f"'{tag}' is not a span tag such as O, B-PER or I-PER")
    return prefix, label


def join_tag(prefix: str, label: str) -> str:
    return f"{prefix}-{label}" if label else prefix


def is_legal(previous: str, tag: str, scheme: str) -> bool:
    """Whether `tag` may follow `previous`. The sentence boundary behaves as O."""
    after_same_type = previous[0] in "BI" and previous[1:] == tag[1:]
    if scheme == "IOB1":
        return tag[0] in "OI" or (tag[0] == "B" and after_same_type)
    if tag[0] in "IEL":
        return tag[0] in SCHEMES[scheme] and after_same_type
    left_open = scheme != "IOB2" and previous[0] in "BI"
    return tag[0] in "O" + SCHEMES[scheme] and not left_open


def allowed_transitions(tags: Sequence[str], scheme: str) -> np.ndarray:
    """(C + 1, C + 1) true where [from, to] is legal. State C is the sentence boundary."""
    if scheme not in SCHEMES:
        raise UserError(f"Unknown tag scheme '{scheme}'. {suggest(scheme, SCHEMES)}")
    for tag in tags:
        if split_tag(tag)[0] not in "OB" + SCHEMES[scheme]:
            raise UserError(f"'{tag}' is not a tag of {scheme}")
    states = [*tags, "O"]
    return np.array([[is_legal(a, b, scheme) for b in states] for a in states])


def find_spans(tags: Column, offsets: np.ndarray) -> Spans:
    """Read the spans of any scheme, as leniently as conlleval does.

    Args:
        tags: a tag for each token of a corpus.
        offsets: the first token of each sentence, and the number of tokens.
    """
    kinds, properties = _properties(tuple(tags.types))
    labels, inside, leads, follows = properties.take(tags.ids, 1)
    continues = np.zeros(len(labels) + 1, bool)  # The token is in the span of the one before it.
    continues[1:-1] = leads[:-1] & follows[1:] & (labels[:-1] == labels[1:])
    continues[offsets] = False
    first, last = (inside > continues[:-1]).nonzero()[0], (inside > continues[1:]).nonzero()[0]
    return Spans(first, last, Column(kinds, labels[first]))


@lru_cache
def _properties(tags: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    """The types of span. For each tag: its type, and if it is in a span, may lead, may follow."""
    kinds = Column.from_strings(tag[2:] for tag in tags)
    flags = [[tag[0] not in "O" + prefixes for tag in tags] for prefixes in ("", CLOSING, OPENING)]
    return tuple(kinds.types), np.array([kinds.ids, *flags], np.int32)


@lru_cache
def _tag_names(kinds: tuple[str, ...], prefixes: str) -> tuple[str, ...]:
    return "O", *(join_tag(prefix, kind) for kind in kinds for prefix in prefixes)


def write_tags(spans: Spans, offsets: np.ndarray, scheme: str) -> Column:
    """The inverse of `find_spans`."""
    prefixes = "".join(dict.fromkeys("B" + SCHEMES[scheme]))
    begin, inside, end, single = map(prefixes.index, SCHEMES[scheme])
    first, last, labels = spans.first, spans.last, spans.labels.ids
    base, lengths = 1 + labels * len(prefixes), last - first + 1

    ids = np.zeros(offsets[-1], np.int64)
    ids[ranges(first, lengths)] = (base + inside).repeat(lengths)
    ids[last] = base + end
    ids[first] = base + np.where(lengths == 1, single, begin)
    if scheme == "IOB1":
        touching = (first[1:] == last[:-1] + 1) & (labels[1:] == labels[:-1])
        touching &= ~np.isin(first[1:], offsets)
        ids[first[1:][touching]] = base[1:][touching]
    return Column(_tag_names(tuple(spans.labels.types), prefixes), ids)


def well_formed(tags: Column, offsets: np.ndarray, scheme: str) -> Spans:
    """Read strictly: only the spans that are written as `scheme` would write them."""
    spans = find_spans(tags, offsets)
    return spans.clear_of(write_tags(spans, offsets, scheme).ids_in(tags.types) != tags.ids)
