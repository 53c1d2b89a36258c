"""Label tables, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from episodes.errors import InputError
from episodes.source import EXTENSIONS

COLUMNS = {
    "file": {"path", "file", "filename", "filepath", "image", "imagepath", "imagefile", "imagename", "imageid", "img"},
    "label": {"label", "labels", "class", "classname", "category"},
    "split": {"split"},
    "guess": {"tpnguess"},
}
DELIMITERS = ",;\t|"
LARGEST_TABLE = 2**30  # bytes
MOST_TITLES = 1000  # lines in which the header is looked for
FORMULA = re.compile(r"'*\s*[=+\-@]")  # with apostrophes before it too, so that escaping can always be undone
Line = tuple[int, list[str]]
"""Its number and its cells."""


class NoHeader(InputError):
    """The file may be a table of something else."""


class Row(NamedTuple):
    line: int
    file: str
    label: str
    """Empty for an unlabelled image."""
    split: str
    is_guess: bool
    """Whether the label is as tpn-predict wrote it, and so nobody's word."""


def read_table(path: Path) -> list[Row]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a spreadsheet's own format; save it as CSV UTF-8.")
    if path.stat().st_size > LARGEST_TABLE:
        raise InputError(f"{path} is over the limit of 1 GB for a label table; keep only its file and label columns.")
    try:
        content = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    for delimiter in DELIMITERS:
        lines, top = _lines(content, delimiter), list[Line]()
        with suppress(csv.Error):
            for number, header in islice(lines, MOST_TITLES):
                if columns := _columns(path, header):
                    return _rows(path, (line for line in lines if line[1] != header), columns, len(header))
                top.append((number, header))
            if top and all(len(cells) == 2 and cells[0].lower().endswith(EXTENSIONS) for _, cells in top):
                return _rows(path, chain(top, lines), {"file": 0, "label": 1}, 2)
    raise NoHeader(f"{path} has no header with a file and a label column; begin it with filename,label.")


def _lines(content: str, delimiter: str) -> Iterator[Line]:
    """Those that are not blank."""
    reader = csv.reader(io.StringIO(f"{content}\n\n"), delimiter=delimiter, skipinitialspace=True)
    past_the_end = content.count("\n") + 2
    for row in reader:
        if any(cells := list(map(str.strip, row))):
            if reader.line_num == past_the_end:
                raise csv.Error("a quote runs to the end")
            yield reader.line_num, cells


def as_text(cell: str) -> str:
    """With an apostrophe in front where a spreadsheet would run it. `read_table` takes that off again."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def _as_typed(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def is_label_table(path: Path) -> bool:
    """Raises if it is one, but a faulty one."""
    try:
        return bool(read_table(path))
    except NoHeader:
        return False


def _columns(path: Path, cells: list[str]) -> dict[str, int] | None:
    """Where each column is, if `cells` is the header."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    places = {column: [place for place, name in enumerate(names) if name in known] for column, known in COLUMNS.items()}
    if not (places["file"] and places["label"]):
        return None
    for column, found in places.items():
        if len(found) > 1:
            raise InputError(
                f"In {path}, both {cells[found[0]]} and {cells[found[1]]} could be the {column} column; rename one."
            )
    return {column: found[0] for column, found in places.items() if found}


def _rows(path: Path, lines: Iterable[Line], columns: dict[str, int], width: int) -> list[Row]:
    pick, blanks = itemgetter(*(columns.get(name, width) for name in COLUMNS)), [""] * (width + 1)
    rows, line = [], 1
    try:
        for line, cells in lines:
            file, label, split, guess = pick(cells + blanks)
            if any(cells[width:]):
                raise InputError(
                    f"Line {line} of {path} has more cells than the header; quote a name that has a separator in it."
                )
            if "\n" in file + label:
                raise InputError(
                    f"The cell that ends on line {line} of {path} holds a line break; remove it, or close its quote."
                )
            if file:
                rows.append(Row(line, _as_typed(file), _as_typed(label), split, bool(guess) and guess == label))
            elif label:
                raise InputError(f"Line {line} of {path} has the label {label} but no file; name one, or delete it.")
    except csv.Error as error:
        raise InputError(f"After line {line} of {path}, a quote is never closed; close it, or remove it.") from error
    if not rows:
        raise InputError(f"{path} has no rows below its header; add one for each image.")
    return rows
