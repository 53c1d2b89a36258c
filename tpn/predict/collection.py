"""Which files to label, and from which examples. Imports no torch."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from episodes.errors import InputError, some_of
from episodes.source import image_files, number_classes
from episodes.sources import folders
from episodes.tables import FileFinder, read_table

log = logging.getLogger(__name__)

MOST_IMAGES = 2_000_000
Labels = dict[str, str]
"""From a file's absolute path to its class's name."""


@dataclass(frozen=True)
class Collection:
    examples: list[Labels]
    """One for each source, in the order given."""
    folder: Path
    pool: list[str]
    """The files to label. Examples may be among them."""


def gather(labelled: Sequence[str | Path], unlabelled: str | Path) -> Collection:
    """Each of `labelled` is a folder of class folders, or a table."""
    folder = _existing(unlabelled, "--unlabelled")
    if not (folder.is_dir() and (pool := list(image_files(folder)))):
        raise InputError(f"{folder} is not a folder with images in it; give --unlabelled one that is.")
    if len(pool) > MOST_IMAGES:
        raise InputError(f"{folder} holds {len(pool)} images, over the limit of {MOST_IMAGES}; label it in parts.")
    paths = [_existing(source, "--labelled") for source in labelled]
    examples = [_from_folder(path, folder) if path.is_dir() else _from_table(path, folder) for path in paths]
    names = sorted({name for labels in examples for name in labels.values()})
    if len(names) < 2:
        found = f"only the class {names[0]}" if names else "no class"
        raise InputError(
            f"--labelled gives {found}, and there is nothing to tell it from; add examples of another, "
            "even if it is just called other."
        )
    folded = [name.casefold() for name in names]
    if alike := [name for name, fold in zip(names, folded, strict=True) if folded.count(fold) > 1]:
        log.warning("These labels differ only in case, and are kept as different classes: %s.", some_of(alike))
    return Collection(examples, folder, pool)


def _existing(given: str | Path, flag: str) -> Path:
    path = Path(given).expanduser().resolve()
    if not path.exists():
        raise InputError(f"There is nothing at {path}; give {flag} a path that exists.")
    return path


def _from_folder(path: Path, unlabelled: Path) -> Labels:
    files = list(image_files(path))
    if unlabelled != path and unlabelled.is_relative_to(path):  # it is not one of the classes
        files = [file for file in files if not file.startswith(os.path.join(unlabelled, ""))]
    if all(os.path.dirname(file) == str(path) for file in files):
        raise InputError(
            f"{path} has no folders of images; put each class's examples in a folder of that name, "
            "or give --labelled a table of files and labels."
        )
    if path.is_relative_to(unlabelled):  # loose images are there to be labelled
        files = [file for file in files if os.path.dirname(file) != str(path)]
    source = folders.read(path, files)
    pairs = zip(source.images, source.labels, strict=True)
    return {str(file): source.class_names[label].strip() for file, label in pairs if label >= 0}


def _from_table(table: Path, unlabelled: Path) -> Labels:
    rows = read_table(table)
    numbers, names = number_classes(row.label for row in rows)
    finders, labels, missing = [FileFinder(table.parent), FileFinder(unlabelled)], Labels(), {}
    for row, number in zip(rows, numbers, strict=True):
        if number < 0:
            continue
        if not (file := next(filter(os.path.isfile, (finder.find(row.file) for finder in finders)), None)):
            missing[f"{row.file} (line {row.line})"] = names[number]
        elif labels.setdefault(file, names[number]) != names[number]:
            raise InputError(f"{table} gives {row.file} both {labels[file]} and {row.label}; delete line {row.line}.")
    if lost := sorted(set(missing.values()) - set(labels.values())):
        raise InputError(f"{table} names no file that exists for {some_of(lost)}; correct {some_of(list(missing))}.")
    if missing:
        log.warning("Left out %d files that %s names but are missing: %s.", len(missing), table, some_of(list(missing)))
    return labels
