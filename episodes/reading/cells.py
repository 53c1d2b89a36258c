"""From a table's file to its cells, as text. `tables.py` works out what they mean."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from episodes.errors import InputError
from episodes.reading.images import EXTENSIONS

Line = tuple[int, list[str]]
"""Its number and its cells."""
Grid = Callable[[], Iterator[Line]]
"""Yields the lines that are not blank."""

TEXT = (".csv", ".tsv", ".txt", ".lst")
SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
RECORDS = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*TEXT, *SHEETS, *RECORDS, ".parquet")
LARGEST_TABLE = 2**30  # bytes
AND = "\x1f"  # joins the values of a cell that has several
NAME_THEN_REST = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, EXTENSIONS))}))\s+(.*)", re.IGNORECASE)
NUMBERS_OR_SPLIT = re.compile(r"\S+(( -?[\d.]+){2,}| (train|val|valid|validation|test))|[-\d. ]+")
NOT_ANSWERS = ("predictions", "drafts")  # in Label Studio's export


class NotATable(InputError):
    """The file holds no labels of images. It may be a table of something else."""


def grids(path: Path) -> list[Grid]:
    """Return a workbook's sheets, or the ways in which text could be split into cells."""
    if path.stat().st_size > LARGEST_TABLE:
        raise InputError(f"{path} is over the limit of 1 GB for a label table; keep only its file and label columns.")
    if (suffix := path.suffix.lower()) in SHEETS:
        return _sheets(path)
    if suffix == ".parquet":
        return [partial(_records, parquet(path).read_table(path).to_pylist())]
    try:
        content = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        kind = InputError if suffix in (".csv", ".tsv", ".jsonl") else NotATable
        raise kind(f"{path} is not UTF-8 text; save it as {'CSV ' * (suffix not in RECORDS)}UTF-8.") from error
    if suffix in RECORDS:
        return [partial(_records, _json(path, content))]
    return [*(partial(_delimited, content, delimiter) for delimiter in ",;\t|"), partial(_spaced, content)]


def parquet(path: Path) -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise NotATable(f"Reading {path} needs 'pip install pyarrow'.") from error
    return pyarrow.parquet


def as_cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()


def _delimited(content: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(f"{content}\n\n"), delimiter=delimiter, skipinitialspace=True)
    past_the_end = content.count("\n") + 2
    for row in reader:
        if any(cells := list(map(str.strip, row))):
            if reader.line_num == past_the_end:
                raise csv.Error("a quote runs to the end")
            yield reader.line_num, cells


def _spaced(content: str) -> Iterator[Line]:
    """Read lines of `path label`. Either may have spaces in it, so the path ends at its extension if it has one."""
    lines: list[Line] = []
    for number, line in enumerate(map(str.strip, content.split("\n")), 1):
        if line and not (line.startswith("#") and not lines):
            match = NAME_THEN_REST.fullmatch(line)
            lines.append((number, [cell.strip('"') for cell in (match.groups() if match else line.split(None, 1))]))
    more_columns = all(NUMBERS_OR_SPLIT.fullmatch(" ".join(cells[-1].split())) for _, cells in lines[1:] or lines)
    return ((number, [*cells[:-1], *cells[-1].split()] if more_columns else cells) for number, cells in lines)


def _sheets(path: Path) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    def lines(rows: list[list[Any]]) -> Iterator[Line]:
        return ((number, cells) for number, row in enumerate(rows, 1) if any(cells := list(map(as_cell, row))))

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
                for name in book.sheet_names
            ]
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet ({error}); save it again.") from error
    found: list[Grid] = []
    for sheet in sheets:
        rows = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:  # One label may span several images' rows.
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        found.append(partial(lines, rows))
    return found


def _json(path: Path, content: str) -> list[Any]:
    """Return the records: JSON Lines, a list, an object around one, or an object that pairs files and labels."""
    decoder, values, at = json.JSONDecoder(), [], 0
    try:
        while match := re.compile(r"\S").search(content, at):
            value, at = decoder.raw_decode(content, match.start())
            values.append(value)
    except json.JSONDecodeError as error:
        kind = NotATable if path.suffix.lower() == ".json" else InputError
        raise kind(f"Line {error.lineno} of {path} is not valid JSON ({error.msg}); put it right.") from error
    if len(values) != 1 or path.suffix.lower() != ".json" or not isinstance(whole := values[0], dict):
        return values[0] if len(values) == 1 and isinstance(values[0], list) else values
    values = list(whole.values())
    if whole.keys() >= {"columns", "data"}:  # The next three are pandas's.
        return [dict(zip(whole["columns"], row, strict=False)) for row in whole["data"]]
    if values and all(isinstance(value, dict) and value and all(map(str.isdigit, value)) for value in values):
        return [{name: column.get(index) for name, column in whole.items()} for index in values[0]]
    if (
        all(isinstance(value, list) for value in values)
        and len(set(map(len, values))) == 1
        and whole.keys() & {"label", "labels"}
    ):
        return (
            [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)] if len(whole) > 1 else values[0]
        )
    if lists := [value for value in values if value and isinstance(value, list) and isinstance(value[0], dict | list)]:
        return max(lists, key=len)
    if isinstance(labels := whole.get("labels"), dict):  # FiftyOne's
        names = dict(enumerate(whole.get("classes") or []))
        labels = {file: label.get("label") if isinstance(label, dict) else label for file, label in labels.items()}
        whole = {file: names.get(label, label) if isinstance(label, int) else label for file, label in labels.items()}
    return [[key, each] for key, value in whole.items() for each in (value if isinstance(value, list) else [value])]


def _records(records: list[Any]) -> Iterator[Line]:
    """Give nested keys as `outer.inner`. Records that are lists have no header."""
    rows: list[dict[str, dict[str, None]]] = []
    for record in records:
        rows.append(defaultdict(dict))
        for key, value in _leaves(dict(enumerate(record)) if isinstance(record, list) else record, ""):
            rows[-1][key][value] = None
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if not all(key.isdigit() for key in keys):
        yield 0, keys
    for number, row in enumerate(rows, 1):
        if any(cells := [AND.join(filter(None, row.get(key, ()))) for key in keys]):
            yield number, cells


def _leaves(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            if name not in NOT_ANSWERS:
                yield from _leaves(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, key)
    else:
        yield key, as_cell(value)
