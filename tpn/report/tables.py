"""Tables of results, as Markdown, CSV and LaTeX. Text stays text in each."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from episodes.files import replacing
from episodes.reading.tables import as_text

LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",  # At the start of a row, this and the star would belong to the line break before.
    "*": "{*}",
    "±": r"$\pm$",
}


class Number(NamedTuple):
    """A cell that CSV holds as a number, with its spread in a column of its own. NaN leaves the cell empty."""

    value: float
    spread: float | None = None
    form: str = ".2f"

    def __str__(self) -> str:
        text = "" if math.isnan(self.value) else format(self.value, self.form)
        return text if self.spread is None or not text else f"{text} ± {self.spread:.2f}"


Cell = str | Number


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    caption: str
    """What was compared, and what ± means."""

    def __str__(self) -> str:
        return f"{self.caption}\n\n{markdown_table(self.header, self.rows)}"

    def save(self, stem: Path) -> None:
        """Write `stem.md`, `stem.csv` and `stem.tex`."""
        for suffix, text in ((".md", f"{self}\n"), (".tex", self._latex())):
            with replacing(stem.with_suffix(suffix)) as partial:
                partial.write_text(text, "utf-8")
        columns: list[list[str | float]] = []
        for place, title in enumerate(self.header):
            cells = [row[place] for row in self.rows]
            columns.append([title, *(cell.value if isinstance(cell, Number) else cell for cell in cells)])
            spreads = [cell.spread if isinstance(cell, Number) else None for cell in cells]
            if any(spread is not None for spread in spreads):
                columns.append([f"{title} ±", *(math.nan if spread is None else spread for spread in spreads)])
        write_csv(stem.with_suffix(".csv"), zip(*columns, strict=True))

    def _latex(self) -> str:
        lines: list[Sequence[Cell]] = [self.header, *self.rows]
        header, *rows = (" & ".join(_as_latex(str(cell)) for cell in line) + r" \\" for line in lines)
        sides = "".join("r" if isinstance(cell, Number) else "l" for cell in self.rows[-1])
        tabular = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join([r"\begin{table}", rf"\caption{{{_as_latex(self.caption)}}}", *tabular, r"\end{table}", ""])


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """An underscore inside a word is not markup, and is left as it is."""
    lines = [
        "| " + " | ".join(re.sub(r"([|<>*`\[\]\\]|\b_|_\b)", r"\\\1", str(cell)) for cell in cells) + " |"
        for cells in (header, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def write_csv(path: Path, rows: Iterable[Sequence[str | float]]) -> None:
    # All text is quoted, so that a spreadsheet that splits at semicolons cannot find a formula inside a name.
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow(
            as_text(cell) if isinstance(cell, str) else "" if math.isnan(cell) else round(cell, 4) for cell in row
        )
    with replacing(path) as partial:
        partial.write_bytes(csv_bytes(text.getvalue()))


def csv_bytes(text: str) -> bytes:
    """Encode a table for a spreadsheet. Excel garbles anything but ASCII unless a byte-order mark comes first."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _as_latex(text: str) -> str:
    def escape(sign: str) -> str:
        name = unicodedata.name(sign, "").removeprefix("GREEK SMALL LETTER ").lower().replace("lamda", "lambda")
        return f"$\\{name}$" if "α" <= sign <= "ω" and sign not in "οςΣ" else LATEX.get(sign, sign)

    return "".join(map(escape, text))
