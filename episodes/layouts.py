"""Telling which layout a path is in."""

import logging
import os
import pickle
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from episodes.errors import InputError, some_of
from episodes.files import digest
from episodes.reading import archives
from episodes.reading.cells import SUFFIXES
from episodes.reading.walk import image_files, is_litter
from episodes.source import Source
from episodes.sources import (
    arrays,
    cifar,
    ilsvrc,
    labelled_files,
    metaoptnet,
    mnist,
    omniglot,
    parquet,
    ren_mini,
    stored,
    svhn,
    tiered_arrays,
    tiered_png,
)

log = logging.getLogger(__name__)

# In both, the first reader that finds its files reads them.
BENCHMARKS = (
    stored,
    ren_mini,
    tiered_png,
    tiered_arrays,
    metaoptnet,
    parquet,
    ilsvrc,
    omniglot,
    mnist,
    cifar,
    svhn,
)
OWN_FILES: tuple[ModuleType, ...] = (arrays,)
"""What none of these reads is taken as class folders and label tables."""
RULES = 2  # Raise it when the same files of a user's come to be read otherwise, so that their stores are built again.
DEEPEST, WIDEST = 2, 9  # a benchmark is looked for this far down, in folders with no more folders than this


class Found(NamedTuple):
    files: list[str]
    read: Callable[[Path], Source]
    """Takes a scratch folder that does not exist yet."""
    reading: str = ""
    """Differs between two ways to read the same files."""


def find(path: Path, label_column: str | None = None) -> Found:
    with explaining(path):
        found = _benchmarks(path, DEEPEST, label_column) if path.is_dir() else {}
        if len(found) > 1:
            raise InputError(f"{path} holds several data sets; give `data` one of {some_of(list(map(str, found)))}.")
        own = next(iter(found.values()), None) or _first((*OWN_FILES, parquet), path, label_column)
        if own := own or _labelled_files(path, label_column):
            return own
    if packed := archives.files(path):
        return Found(packed, lambda scratch: _read_unpacked(packed, scratch, label_column), digest(RULES, label_column))
    if path.is_dir() and any(image_files(path)):
        raise InputError(
            f"{path} holds images but no labels; put each class in a folder, or add a label table. If its folders are "
            "classes already, set `label_column=folder`."
        )
    holds = f"holds {some_of(sorted(os.listdir(path))) or 'nothing'}" if path.is_dir() else "is another kind of file"
    expected = ", ".join(reader.LAYOUT for reader in (labelled_files, *OWN_FILES))
    benchmarks = "; ".join(reader.LAYOUT for reader in BENCHMARKS[1:])
    raise InputError(f"{path} {holds}, but `data` expects {expected}, or a benchmark's folder ({benchmarks}).")


def _labelled_files(path: Path, label_column: str | None) -> Found | None:
    if not (path.is_dir() or path.suffix.lower() in SUFFIXES):
        return None
    listing = (labelled_files.list_folder if path.is_dir() else labelled_files.list_table)(path, label_column)

    def read(_: Path) -> Source:
        log.info("Reading %s by %s.", path, some_of([Path(table).name for table in listing.tables]) or "its folders")
        return listing.source()

    files = [*listing.tables, *listing.entries]
    return Found(files, read, digest(RULES, label_column)) if listing.entries else None


@contextmanager
def explaining(data: str | Path) -> Iterator[None]:
    """Files that have a layout's names but not its content are the user's to replace, not a crash."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, EOFError, pickle.PickleError, zipfile.BadZipFile, zlib.error) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(
            f"{data} cannot be read ({reason}); replace its files with whole, unchanged copies."
        ) from error


def _benchmarks(folder: Path, depth: int, label_column: str | None) -> dict[Path, Found]:
    if found := _first(BENCHMARKS, folder, label_column):
        return {folder: found}
    entries = os.scandir(folder) if depth else ()
    inner = [Path(each) for each in entries if each.is_dir() and not is_litter(each.name) and os.access(each, os.R_OK)]
    searched = sorted(inner) if len(inner) <= WIDEST else []
    return {at: found for below in searched for at, found in _benchmarks(below, depth - 1, label_column).items()}


def _first(readers: tuple[ModuleType, ...], path: Path, label_column: str | None) -> Found | None:
    for reader in readers:
        if files := reader.files(path):
            break
    else:
        return None

    def read(_: Path) -> Source:
        log.info("Reading %s as %s.", path, reader.LAYOUT)
        source: Source = reader.read(path, files, *[label_column] * (reader is parquet))
        return source

    return Found(files, read, digest(RULES, label_column) if reader is parquet else "")


def _read_unpacked(packed: list[str], scratch: Path, label_column: str | None) -> Source:
    archives.unpack(packed, scratch / "files")
    if archives.files(scratch / "files"):
        raise InputError(f"{packed[0]} holds another archive; unpack it yourself and give `data` the folder.")
    return find(scratch / "files", label_column).read(scratch)
