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
from episodes.reading import archives
from episodes.source import Source, image_files, is_litter
from episodes.sources import (
    arrays,
    cifar,
    folders,
    ilsvrc,
    metaoptnet,
    mnist,
    omniglot,
    parquet,
    ravi,
    ren_mini,
    stored,
    svhn,
    table,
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
    ravi,
    omniglot,
    mnist,
    cifar,
    svhn,
)
OWN_FILES = (table, folders, arrays)
DEEPEST, WIDEST = 2, 9  # a benchmark is looked for this far down, in folders with no more folders than this


class Found(NamedTuple):
    files: list[str]
    read: Callable[[Path], Source]
    """Takes a scratch folder that does not exist yet."""


def find(path: Path) -> Found:
    with explaining(path):
        found = _benchmarks(path, DEEPEST) if path.is_dir() else {}
        if len(found) > 1:
            raise InputError(f"{path} holds several data sets; give `data` one of {some_of(list(map(str, found)))}.")
        if own := next(iter(found.values()), None) or _first(OWN_FILES, path):
            return own
    if packed := archives.files(path):
        return Found(packed, lambda scratch: _read_unpacked(packed, scratch))
    if path.is_dir() and any(image_files(path)):
        raise InputError(f"{path} holds images but no labels; put each class in a folder, or add a label table.")
    holds = f"holds {some_of(sorted(os.listdir(path))) or 'nothing'}" if path.is_dir() else "is another kind of file"
    expected = ", ".join(reader.LAYOUT for reader in OWN_FILES)
    benchmarks = "; ".join(reader.LAYOUT for reader in BENCHMARKS[1:])
    raise InputError(f"{path} {holds}, but `data` expects {expected}, or a benchmark's folder ({benchmarks}).")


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


def _benchmarks(folder: Path, depth: int) -> dict[Path, Found]:
    if found := _first(BENCHMARKS, folder):
        return {folder: found}
    inner = (
        [Path(entry) for entry in os.scandir(folder) if entry.is_dir() and not is_litter(entry.name)] if depth else []
    )
    searched = sorted(inner) if len(inner) <= WIDEST else []
    return {place: found for below in searched for place, found in _benchmarks(below, depth - 1).items()}


def _first(readers: tuple[ModuleType, ...], path: Path) -> Found | None:
    for reader in readers:
        if files := reader.files(path):
            break
    else:
        return None

    def read(_: Path) -> Source:
        log.info("Reading %s as %s.", path, reader.LAYOUT)
        source: Source = reader.read(path, files)
        return source

    return Found(files, read)


def _read_unpacked(packed: list[str], scratch: Path) -> Source:
    archives.unpack(packed, scratch / "files")
    if archives.files(scratch / "files"):
        raise InputError(f"{packed[0]} holds another archive; unpack it yourself and give `data` the folder.")
    return find(scratch / "files").read(scratch)
