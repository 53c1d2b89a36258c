"""Label tables, as people, spreadsheets and other tools save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from episodes.errors import InputError, some_of
from episodes.reading.cells import SHEETS, Grid, Line, NotATable, grids
from episodes.reading.finder import FileFinder
from episodes.reading.images import EXTENSIONS
from episodes.reading.labels import MISSING, OFF, Columns, choose_labels, class_names, is_label_header, plain, value_of
from episodes.reading.names import is_mask, split_code
from episodes.store import NO_SPLIT

FILE_HEADERS = re.compile(r"(image|img|file|)(path|file|name|id|)")
INDEX_HEADERS = re.compile(r"|unnamed\d+|index")
HASH_COLUMN, GUESS_COLUMN, CHECKED_COLUMN, HASH_PREFIX = "tpn_hash", "tpn_guess", "checked", "sha256:"
ASKED_COLUMN, TIME_COLUMN, REPLACED_COLUMN = "tpn_asked", "tpn_time", "tpn_replaced"
TOP = 1100  # lines, in which the header and the file column are looked for
FORMULA = re.compile(r"'*\s*[=+\-@]")  # with apostrophes before it too, so that escaping can always be undone
Search = Callable[[str], list[str]]
"""From a cell to the files that it may name."""


class Row(NamedTuple):
    line: int
    file: str
    label: str
    """Empty for an unlabelled image."""
    split: int
    is_guess: bool
    """Whether the label is as tpn-predict wrote it, and so nobody's word."""
    content: str
    """The hash of the file, in a table that we wrote."""
    status: str
    asked: str
    time: str
    replaced: str
    """These four are the cells of such a table's own columns."""


class Table(NamedTuple):
    path: Path
    rows: list[Row]
    declared: bool
    """Whether a header or the user names the label column. Otherwise it is just the only one that could be."""


class _Layout(NamedTuple):
    evidence: tuple[int, int]
    """Of the file column's top cells, how many name files that are there, and how many look as if they do."""
    grid: Grid
    header: Line | None
    column: int
    width: int


def read_table(
    path: Path, finder: FileFinder | None = None, label_column: str | None = None, known: Collection[str] = ()
) -> Table:
    """Read the table at `path`. Without a `finder`, only extensions and headers tell which column names the files.

    `known` are the classes of other sources, whose names a program may have rewritten in this one.
    """
    search = finder.candidates if finder else lambda _: []
    layouts = [layout for grid in grids(path) if (layout := _layout(path, grid, search))]
    if not layouts:
        raise NotATable(f"No column of {path} names image files beside a label; begin it with filename,label.")
    if path.suffix.lower() in SHEETS and sum(layout.evidence[1] > 0 for layout in layouts) > 1:
        raise InputError(f"Several sheets of {path} name images; put them on one sheet, or each in a file.")
    layout = max(layouts, key=lambda layout: layout.evidence)
    numbers, lines = zip(*_body(path, layout), strict=True)
    cells = [list(column) for column in zip(*lines, strict=True)]
    names = _distinct(layout.header[1]) if layout.header else [str(number + 1) for number in range(layout.width)]
    columns = {
        name: column for index, (name, column) in enumerate(zip(names, cells, strict=True)) if index != layout.column
    }

    def take(*headers: str) -> list[str]:
        name = next((name for name in columns if plain(name) in map(plain, headers) and name != label_column), None)
        return columns.pop(name) if name else [""] * len(lines)

    is_class = {cell.lower() for name in columns if plain(name) == "split" for cell in columns[name]} in (
        {"0", "1"},
        {"0.0", "1.0"},
    )  # one-hot
    splits = take(*["split"] * (not is_class), *(name for name in columns if _names_splits(name, columns)))
    guesses, contents = take(GUESS_COLUMN), take(HASH_COLUMN)
    is_ours = any(contents) or any(guesses)  # and so may stand beside a table that needs a `label_column`
    own = [
        take(name) if is_ours else [""] * len(lines)
        for name in (CHECKED_COLUMN, "status", ASKED_COLUMN, TIME_COLUMN, REPLACED_COLUMN)
    ]
    labels, declared = choose_labels(path, columns, None if is_ours and label_column not in columns else label_column)
    meanings, guessed = class_names(map(_as_typed, set(labels)), known), set(guesses)
    rows = []
    for line, file, label, split, guess, content, check, status, asked, time, replaced in zip(
        numbers, cells[layout.column], labels, splits, guesses, contents, *own, strict=True
    ):
        if "\n" in file + label:
            raise InputError(
                f"The cell that ends on line {line} of {path} holds a line break; remove it, or close its quote."
            )
        if split and split_code(split) == NO_SPLIT:
            raise InputError(f"Line {line} of {path} has the split {split}; use train, val or test.")
        if not file and label not in MISSING:
            raise InputError(f"Line {line} of {path} has the label {label} but no file; name one, or delete it.")
        confirmed = status == "labelled" or check.lower() not in (*OFF, "nan", "n")
        # A label that differs from its guess only in spelling was rewritten, unless both spellings are classes.
        unchanged = guess == label or (value_of(guess) == value_of(label) and label not in guessed)
        if file and not (status in ("unreadable", "unlabelled") and not label):
            content = content.removeprefix(HASH_PREFIX) if content.startswith(HASH_PREFIX) else ""
            is_guess = guess not in MISSING and unchanged and not confirmed
            name, meaning = _as_typed(file), meanings[_as_typed(label)]
            rows.append(
                Row(line, name, meaning, split_code(split), is_guess, content, status, asked, time, _as_typed(replaced))
            )
    return Table(path, rows, declared)


def as_text(cell: str) -> str:
    """Put an apostrophe in front where a spreadsheet would run the cell. `read_table` takes that off again."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def _as_typed(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _layout(path: Path, grid: Grid, search: Search) -> _Layout | None:
    """Find the column whose cells name files, and the header above it."""
    top: list[Line] = []
    with suppress(csv.Error):
        top.extend(islice(grid(), TOP))
    rows = [cells for _, cells in top if len(cells) > 1]
    columns = [
        {cells[index] for cells in rows if cells[index:]} - {""} for index in range(max(map(len, rows), default=0))
    ]
    columns = [
        set()
        if any(is_mask(cell) for cells in rows[:1] for cell in cells[index : index + 1] if "." not in cell)
        else cells
        for index, cells in enumerate(columns)
    ]
    named = [{cell for cell in cells if cell.lower().endswith(EXTENSIONS)} for cells in columns]
    titled = next((line for line in top if len(line[1]) > 1 and any(map(is_label_header, line[1]))), None)
    if titled and HASH_COLUMN in titled[1] and "path" in titled[1]:  # Ours needs no search, wherever its files now are.
        return _Layout((TOP, TOP), grid, titled, titled[1].index("path"), len(titled[1]))
    # Numbers can name files too, but a column with extensions says more.
    there = [{cell for cell in cells if search(_as_typed(cell))} for cells in (named if any(named) else columns)]
    files = there if any(there) else named
    most = max(map(len, files), default=0)
    if not most and not titled:
        return None
    contenders = [index for index, cells in enumerate(files) if len(cells) >= 0.8 * most]
    file_cells = {(index, cell) for index in contenders for cell in files[index] | named[index]}
    first = next((n for n, (_, cells) in enumerate(top) if file_cells.intersection(enumerate(cells))), len(top))
    header = titled if titled and titled in top[:first] else _header(top[:first], top[first:], contenders[0])
    width = len(header[1]) if header else Counter(map(len, rows)).most_common(1)[0][0]
    names = [*map(plain, header[1] if header else []), *["?"] * len(columns)]
    column = _file_column(path, names, contenders, [cells for _, cells in top[first:]], search)
    return (
        None
        if column is None or column >= width
        else _Layout((max(map(len, there)), most), grid, header, column, width)
    )


def _header(above: list[Line], below: list[Line], column: int) -> Line | None:
    """Return the last line above the first file that is neither a title nor the row of a missing file."""
    values = {(index, cell) for _, cells in below for index, cell in enumerate(cells)}
    for line in reversed(above):
        others = [(index, cell) for index, cell in enumerate(line[1]) if index != column and cell]
        is_row = values.issuperset(others) and not FILE_HEADERS.fullmatch(plain("".join(line[1][column : column + 1])))
        if others and not is_row:
            return line
    return None


def _file_column(path: Path, names: list[str], columns: list[int], rows: list[list[str]], search: Search) -> int | None:
    """Choose among `columns`, whose cells all name files. Only here do their headers, `names`, have a say."""
    titled = [index for index in columns if names[index] and FILE_HEADERS.fullmatch(names[index])]
    if not rows:
        return next(iter(titled), None)
    columns = [i for i in columns if not INDEX_HEADERS.fullmatch(names[i]) and not is_label_header(names[i])] or columns

    def files(index: int) -> list[set[str]]:
        return [set(search(cells[index])) if cells[index:] else set() for cells in rows[:50]]

    for chosen in (columns, [index for index in titled if names[index] != "id"]):  # which is often a row's number
        found = {index: files(index) for index in chosen}
        if chosen and all(set.intersection(*each) or not all(each) for each in zip(*found.values(), strict=True)):
            return min(chosen, key=lambda index: sum(map(len, found[index])))  # the one that leaves the least doubt
    raise InputError(
        f"In {path}, the columns {some_of([str(i + 1) for i in columns])} name different images; keep one."
    )


def _body(path: Path, layout: _Layout) -> list[Line]:
    """Return the lines below the header, each with a cell for every column."""
    (start, header), width, lines = layout.header or (0, []), layout.width, list[Line]()
    try:
        for number, cells in layout.grid():
            if any(cells[width:]) and number > start:
                raise InputError(
                    f"Line {number} of {path} has more cells than the header; quote a name that has a separator in it."
                )
            if number > start and cells != header:
                lines.append((number, cells if len(cells) == width else [*cells, *[""] * width][:width]))
    except csv.Error as error:
        last = lines[-1][0] if lines else start
        raise InputError(f"After line {last} of {path}, a quote is never closed; close it, or remove it.") from error
    if not lines:
        raise InputError(f"{path} has no rows below its header; add one for each image.")
    return lines


def _distinct(names: list[str]) -> list[str]:
    """Tell repeated headers apart by trailing marks, which `plain` ignores."""
    return [name + "'" * names[:index].count(name) for index, name in enumerate(names)]


def _names_splits(name: str, columns: Columns) -> bool:
    """Tell whether a column holds only splits' names. A label may be `train` too, but not only such."""
    values = set(columns[name]) - {""}
    return bool(values) and not is_label_header(name) and NO_SPLIT not in map(split_code, values)
