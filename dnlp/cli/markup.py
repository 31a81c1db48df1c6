"""A table of text in Markdown or LaTeX, where a user's text must stay text."""

import html
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from dnlp.data.files import escaped

# An underscore within a word is plain, and a colon before // or a dot after www makes a link.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After a row's end, these would be its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: Container[int] = ()  # The columns to align on the right.
    notes: Sequence[str] = field(default_factory=list)

    def _sides(self) -> list[bool]:
        return [i in self.numbers for i in range(len(self.header))]

    def markdown(self) -> str:
        header, *rows = (list(map(as_markdown, row)) for row in [self.header, *self.rows])
        rule = ["---:" if is_right else "---" for is_right in self._sides()]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
        return "\n\n".join([lines, *map(as_markdown, self.notes)])

    def latex(self) -> str:
        """For the booktabs package. The notes are comments."""
        header, *rows = (
            " & ".join(escaped(cell).translate(_LATEX) for cell in row) + r" \\"
            for row in [self.header, *self.rows]
        )
        sides = "".join("lr"[is_right] for is_right in self._sides())
        lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *rows]
        lines += r"\bottomrule", r"\end{tabular}"
        return "\n".join(lines + [f"% {escaped(note)}" for note in self.notes])


def as_markdown(text: str) -> str:
    return html.escape(_MARKDOWN.sub(r"\\\g<0>", escaped(text)), quote=False)
