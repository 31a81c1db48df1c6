"""Words and their syntactic contexts, from CoNLL-U (Levy and Goldberg, 2014)."""

from collections.abc import Iterator
from pathlib import Path

from dnlp.data.corpus import Example
from dnlp.data.files import read_blocks, suffix
from dnlp.data.named import locate_all
from dnlp.data.readers import Settings, conllu
from dnlp.data.sentences import words_of
from dnlp.errors import UserError


def stream(path: str | Path, encoding: str, collapse: bool) -> Iterator[list[str]]:
    """A line for each token of a file or folder: the word, and then its contexts.

    Args:
        collapse: a preposition becomes part of its noun's relation, as in `obl:with`.
    """
    for file in locate_all(path):
        if suffix(file) in (".jsonl", ".csv", ".mrg"):
            raise UserError(f"{file} is not CoNLL-U. Give parsed text, as with data=ud_ewt.")
        held, first = list[str](), 1
        for block in read_blocks(file, encoding):
            held += block
            whole = next((i for i in reversed(range(len(held))) if not held[i].strip()), 0)
            yield _lines(held[:whole], str(file), first, collapse)
            held, first = held[whole:], first + whole
        yield _lines(held, str(file), first, collapse)


def _lines(lines: list[str], source: str, first: int, collapse: bool) -> list[str]:
    sentences = conllu.parse(lines, source, Settings(labelled=False, first=first))
    return [" ".join(x) for sentence in sentences for x in _contexts(sentence, source, collapse)]


def _contexts(sentence: Example, source: str, collapse: bool) -> list[list[str]]:
    """`scientist/nsubj` is a context of its head, and `discovers/nsubj-1` one of `scientist`."""
    assert sentence.extra
    words = ["_".join(words_of(word)) for word in sentence.tokens]
    relations, heads = ["_".join(words_of(x)) for x in sentence.extra["deprel"]], []
    for line, head in zip(sentence.lines, sentence.extra["head"], strict=True):
        if not (head.isdecimal() and int(head) <= len(words)):
            raise UserError(f"{source}:{line}: '{head}' is no head. The sentence must be parsed.")
        heads.append(int(head) - 1)
    for i, head in enumerate(heads if collapse else ()):
        if relations[i] == "case" and head >= 0 and relations[head] in ("nmod", "obl"):
            relations[head], heads[i] = f"{relations[head]}:{words[i].lower()}", -1
    found = [[word] for word in words]
    for i, head in enumerate(heads):
        if head >= 0:
            found[head].append(f"{words[i]}/{relations[i]}")
            found[i].append(f"{words[head]}/{relations[i]}-1")
    return found
