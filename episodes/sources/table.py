"""A label table: a `.csv` or `.tsv` file with a column of image files, one of labels, and optionally one of splits."""

import logging
import os
from collections import Counter
from pathlib import Path

import numpy as np

from episodes.errors import InputError, some_of
from episodes.reading.finder import FileFinder
from episodes.reading.tables import Row, is_label_table, read_table
from episodes.source import Source, from_files, image_files, is_litter, split_code
from episodes.store import NO_SPLIT

log = logging.getLogger(__name__)

LAYOUT = "a CSV table of files and labels"
SUFFIXES = (".csv", ".tsv")


def files(path: Path) -> list[str]:
    table = _table_in(path) if path.is_dir() else path if path.suffix.lower() in (*SUFFIXES, ".txt") else None
    return [str(table), *located(table)] if table else []


def read(path: Path, files: list[str]) -> Source:
    return from_rows(located(Path(files[0])))


def located(table: Path) -> dict[str, Row]:
    """The table's rows, by the file that each one names."""
    rows: dict[str, Row] = {}
    finder = FileFinder(table.parent)
    for row in read_table(table):
        if row.split and split_code(row.split) == NO_SPLIT:
            raise InputError(f"Line {row.line} of {table} has the split {row.split}; use train, val or test.")
        file = finder.find(row.file)
        earlier = rows.setdefault(file, row)
        if (earlier.label, split_code(earlier.split)) != (row.label, split_code(row.split)):
            raise InputError(f"Lines {earlier.line} and {row.line} of {table} disagree about {row.file}; delete one.")
    return rows


def from_rows(rows: dict[str, Row]) -> Source:
    splits = np.array([split_code(row.split) for row in rows.values()])
    if guesses := sum(row.is_guess for row in rows.values()):
        log.info("Taking %d predicted labels as unknown. To accept them, delete the column tpn_guess.", guesses)
    source = from_files(list(rows), ["" if row.is_guess else row.label for row in rows.values()], splits)
    check_case(source.class_names)
    return source


def check_case(names: list[str]) -> None:
    """`Cat` beside `cat` may be a slip or two classes. Single letters are taken to be two."""
    folded = {name: " ".join(name.casefold().split()) for name in names if len(name) > 1}
    counts = Counter(folded.values())
    if alike := sorted((name for name in folded if counts[folded[name]] > 1), key=folded.__getitem__):
        raise InputError(
            f"The labels {some_of(alike)} differ only in case or spacing; spell them alike, or further apart."
        )


def _table_in(folder: Path) -> Path | None:
    tables = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in SUFFIXES and not is_litter(path.name)]
    if not tables:
        return None
    if len({os.path.dirname(file) for file in image_files(folder)} - {str(folder)}) > 1:  # perhaps class folders
        if not (tables := [table for table in tables if is_label_table(table)]):
            return None
        raise InputError(
            f"Both the folders in {folder} and {tables[0].name} could give the labels; give `data` {tables[0]}, "
            "or move that table out to use the folders."
        )
    if len(tables) > 1:
        raise InputError(
            f"{folder} holds the tables {some_of([table.name for table in tables])}; give `data` one of them."
        )
    return tables[0]
