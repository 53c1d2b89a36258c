"""Ravi and Larochelle's layout: `{train,val,test}.csv` beside `images/`."""

from pathlib import Path

from episodes.errors import InputError
from episodes.reading.tables import Row, is_label_table
from episodes.source import Source, split_files
from episodes.sources.table import from_rows, located

LAYOUT = "train.csv, val.csv, test.csv and images/"


def files(path: Path) -> list[str]:
    tables = split_files(path, "{}.csv")
    return (
        [*tables.values(), *_rows(path)]
        if len(tables) > 1 and all(map(is_label_table, map(Path, tables.values())))
        else []
    )


def read(path: Path, files: list[str]) -> Source:
    return from_rows(_rows(path))


def _rows(path: Path) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for split, table in split_files(path, "{}.csv").items():
        for file, row in located(Path(table)).items():
            if file in rows:
                raise InputError(
                    f"{row.file} is in both the {rows[file].split} and the {split} table of {path}; keep one."
                )
            rows[file] = row._replace(split=split)
    return rows
