"""Label tables, as spreadsheets and people save them."""

import csv
import io
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from episodes.errors import InputError, some_of
from episodes.source import EXTENSIONS, image_files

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


class NoHeader(InputError):
    """The file may be a table of something else."""


class Row(NamedTuple):
    line: int
    file: str
    label: str
    """Empty for an unlabelled image."""
    split: str
    guess: str
    """What tpn-predict gave the image, in a table that it wrote."""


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
        with suppress(csv.Error):
            lines = _lines(content, delimiter)
            top = list(islice(lines, MOST_TITLES))
            for place, (_, header) in enumerate(top):
                if columns := _columns(path, header):
                    below = (line for line in chain(top[place + 1 :], lines) if line[1] != header)
                    return _rows(path, below, columns, len(header))
            if top and all(len(cells) == 2 and cells[0].lower().endswith(EXTENSIONS) for _, cells in top):
                return _rows(path, chain(top, lines), {"file": 0, "label": 1}, 2)
    raise NoHeader(f"{path} has no header with a file and a label column; begin it with filename,label.")


def _lines(content: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each that is not blank."""
    reader = csv.reader(io.StringIO(content), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for row in reader if any(cells := list(map(str.strip, row))))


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


def _rows(path: Path, lines: Iterable[tuple[int, list[str]]], columns: dict[str, int], width: int) -> list[Row]:
    rows, pick, blanks = [], itemgetter(*(columns.get(name, width) for name in COLUMNS)), [""] * (width + 1)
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
            rows.append(Row(line, _as_typed(file), _as_typed(label), split, _as_typed(guess)))
        elif label:
            raise InputError(f"Line {line} of {path} has the label {label} but no file; name one, or delete the line.")
    if not rows:
        raise InputError(f"{path} has no rows below its header; add one for each image.")
    return rows


class FileFinder:
    """Finds the files that a table in `folder` names."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)

    def find(self, written: str) -> str:
        """The file as written, or in `images/`; else the image below the folder whose path ends most like it.

        That forgives another machine's folders, the case of letters, and a missing extension. A file that is nowhere
        keeps its path, for decoding to report.
        """
        if direct := self.exactly(written):
            return direct
        wanted = _parts(written)
        likeness = {
            file: _shared_folders(wanted, _parts(file[len(self.folder) :])) for file in self._by_name.get(wanted[0], [])
        }
        most = max([0, *likeness.values()])
        best = [file for file, shared in likeness.items() if shared == most]
        if len(best) > 1:
            raise InputError(f"{written} could be {some_of(best, 2)}; give its folder and extension in the table.")
        return best[0] if best else self._path(written)

    def exactly(self, written: str) -> str | None:
        return next(filter(os.path.isfile, (self._path(written), self._path(written, "images"))), None)

    def _path(self, written: str, inside: str = "") -> str:
        return os.path.normpath(os.path.join(self.folder, inside, written.replace("\\", "/")))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for file in image_files(self.folder):
            name = _parts(file)[0]
            for key in {name, os.path.splitext(name)[0]}:
                by_name[key].append(file)
        return by_name


def _parts(path: str) -> list[str]:
    """From the file's name outwards."""
    parts = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return [part for part in reversed(parts) if part not in ("", ".")] or [""]


def _shared_folders(written: list[str], found: list[str]) -> int:
    """How many folders the two have in common, or -1 if they disagree: cats/1.jpg is never dogs/1.jpg."""
    pairs = list(zip(written[1:], found[1:], strict=False))
    return len(pairs) if all(first == second for first, second in pairs) else -1
