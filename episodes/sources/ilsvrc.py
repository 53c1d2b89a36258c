"""Raw ILSVRC-2012, `SYNSET/SYNSET_n.JPEG`, with Ravi and Larochelle's tables beside it to pick the images."""

import os
import re
from functools import cache
from pathlib import Path

import numpy as np

from episodes.errors import InputError
from episodes.reading.names import split_code
from episodes.reading.tables import read_table
from episodes.source import Source, from_files, split_files

LAYOUT = "ILSVRC-2012's synset folders with train.csv, val.csv and test.csv"
RAVI_NAME = re.compile(r"(n\d{8})(\d{8})\.jpg")


def files(path: Path) -> list[str]:
    tables = split_files(path, "{}.csv")
    first = RAVI_NAME.search(Path(tables["train"]).read_text("latin1")) if "train" in tables else None
    images = first and synset_root(path, first[1])
    return [*tables.values(), *(file for file, _, _ in listed(path, images))] if images else []


def read(path: Path, files: list[str]) -> Source:
    images, names, splits = zip(*listed(path, Path(files[-1]).parents[1]), strict=True)
    return from_files(list(images), names, np.array([split_code(split) for split in splits]))


def synset_root(path: Path, synset: str) -> Path | None:
    """The folder of training synsets in `path`: the one that holds `synset`."""
    roots = (path, path / "train", path / "ILSVRC2012_img_train", path / "ILSVRC/Data/CLS-LOC/train")
    return next((root for root in roots if ranked(root / synset)), None)


def ranked(folder: Path) -> list[str]:
    """A synset's images in order of their numbers."""
    names = os.listdir(folder) if folder.is_dir() else []
    matches = filter(None, (re.fullmatch(r"n\d{8}_(\d+)\.jpe?g", name, re.IGNORECASE) for name in names))
    return [os.path.join(folder, match[0]) for match in sorted(matches, key=lambda match: int(match[1]))]


def listed(tables: Path, images: Path) -> list[tuple[str, str, str]]:
    """The file, synset and split of each row. The digits in a row's name are a rank from 1, not the file's number."""
    files_of = cache(lambda synset: ranked(images / synset))
    rows = []
    for split, table in split_files(tables, "{}.csv").items():
        for row in read_table(Path(table)).rows:
            match = RAVI_NAME.fullmatch(row.file)
            if not match or not 0 < int(match[2]) <= len(files_of(match[1])):
                raise InputError(
                    f"{images} has no image for {row.file}, line {row.line} of {table}; it needs each synset whole."
                )
            rows.append((files_of(match[1])[int(match[2]) - 1], match[1], split))
    return rows
