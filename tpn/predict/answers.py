"""What a person has said of an image, and the table that holds it. Imports no torch."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from episodes.reading.labels import check_case
from episodes.reading.tables import ASKED_COLUMN, HASH_COLUMN, HASH_PREFIX, REPLACED_COLUMN, TIME_COLUMN, as_text
from tpn.report.tables import csv_bytes

HEADER = ("path", "label", "status", ASKED_COLUMN, TIME_COLUMN, REPLACED_COLUMN, HASH_COLUMN)
WAYS_OF_ASKING = ("", "example", "suggested", "audit", "left")
WITHOUT_LABEL = ("none", "skipped")


class Answer(NamedTuple):
    """With neither a label nor a status, it takes back an earlier answer."""

    label: str
    asked: str = ""
    """How the image came up: as an `example`, `suggested`, in the `audit`, or by the person's own choice. It is `left`
    if the person passed over the guess or accepted it with many others."""
    status: str = ""
    """`none` for an image of none of the classes, or `skipped`. A `guess` is an earlier prediction, nobody's word."""
    time: str = ""
    replaced: str = ""
    """For an answer of the audit, any label that the image had been `left` with, which is then the one to score."""

    @property
    def is_empty(self) -> bool:
        return not (self.label or self.status)


def merged(sources: Iterable[dict[int, Answer]]) -> dict[int, Answer]:
    """Return the answers that stand, when each source corrects those before it."""
    latest = {index: answer for source in sources for index, answer in source.items()}
    return {index: answer for index, answer in latest.items() if not answer.is_empty}


def check_classes(sources: Iterable[dict[int, Answer]], more: Iterable[str]) -> None:
    """Refuse names that differ only in case, among the answers that stand and `more` classes."""
    check_case({answer.label for answer in merged(sources).values()}.union(more))


def answers_table(rows: Iterable[tuple[str, str, Answer]]) -> bytes:
    """From each image's path, hash and answer to a table that `labelled` takes."""
    cells = (
        (path, each.label, each.status, each.asked, each.time, each.replaced, content and HASH_PREFIX + content)
        for path, content, each in rows
    )
    return quoted_table(HEADER, cells)


def quoted_table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> bytes:
    """Quote all text, so that a spreadsheet that splits at semicolons cannot find a formula inside a name."""
    (text := io.StringIO()).write(",".join(header) + "\r\n")
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    return csv_bytes(text.getvalue())
