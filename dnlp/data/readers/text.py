"""Raw text, one input a line."""

from dnlp.data.corpus import Example
from dnlp.data.readers.settings import Settings
from dnlp.errors import UserError


def parse(lines: list[str], source: str, settings: Settings) -> list[Example]:
    if settings.labelled:
        raise UserError(f"{source}: raw text has no tags. Use the format columns, conllu or jsonl.")
    return [settings.tokenizer(line) for line in lines]
