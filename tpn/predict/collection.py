"""Which files to label, and from which examples. Imports no torch."""

import logging
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from episodes.errors import InputError, counted, some_of
from episodes.reading.finder import FileFinder
from episodes.reading.tables import read_table
from episodes.source import image_files, number_classes
from episodes.sources import folders
from episodes.sources.table import check_case
from tpn.predict.config import MOST_IMAGES, MOST_PROBABILITIES

log = logging.getLogger(__name__)

Labels = dict[str, str]
"""From a file's absolute path to its class's name."""


@dataclass(frozen=True)
class Collection:
    examples: list[Labels]
    """One for each source, in the order given."""
    folder: Path
    pool: list[str]
    """The files to label. Examples may be among them."""
    guessed: set[str]
    """Examples whose labels are earlier predictions. They teach, but are not taken as certain."""


def gather(labelled: Sequence[str | Path], unlabelled: str | Path) -> Collection:
    """Each of `labelled` is a folder of class folders, or a table."""
    folder = _existing(unlabelled, "`unlabelled`")
    if not (folder.is_dir() and (pool := list(image_files(folder)))):
        raise InputError(f"{folder} is not a folder with images in it; give `unlabelled` one that is.")
    paths = [_existing(source, "`labelled`") for source in labelled]
    missing, several = Labels(), len(paths) > 1
    guessed: set[str] = set()
    examples = [
        _from_folder(path, folder, several) if path.is_dir() else _from_table(path, folder, several, missing, guessed)
        for path in paths
    ]
    examples = [_as_one_class(path, labels, examples) for path, labels in zip(paths, examples, strict=True)]
    names = sorted({name for labels in examples for name in labels.values()})
    if lost := [f"{row} of the class {name}" for row, name in missing.items() if name not in names]:
        raise InputError(f"There is no {some_of(lost)}, nor any other example of that; correct the table.")
    if missing:
        log.warning("Left out %s that cannot be found: %s.", counted(len(missing), "example"), some_of(list(missing)))
    if len(pool) > (most := min(MOST_IMAGES, MOST_PROBABILITIES // max(1, len(names)) - sum(map(len, examples)))):
        raise InputError(f"{folder} holds {len(pool)} images, over the limit of {most}; label it in parts.")
    if len(names) < 2:
        found = f"only the class {names[0]}" if names else "no class"
        raise InputError(
            f"`labelled` gives {found}, and there is nothing to tell it from; add examples of another, "
            "even if it is just called other."
        )
    check_case(names)
    if several and paths[-1].is_file() and (new := set(names).difference(*(each.values() for each in examples[:-1]))):
        log.info("%s adds %s: %s.", paths[-1].name, counted(len(new), "new class", "new classes"), some_of(sorted(new)))
    return Collection(examples, folder, pool, guessed)


def _existing(given: str | Path, flag: str) -> Path:
    path = Path(given).expanduser().resolve()
    if not path.exists():
        raise InputError(f"There is nothing at {path}; give {flag} a path that exists.")
    return path


def _from_folder(path: Path, unlabelled: Path, among_others: bool) -> Labels:
    files = list(image_files(path))
    if not path.is_relative_to(unlabelled):  # which is not one of the classes, even if it is here or linked here
        is_pool = cache(lambda folder: Path(folder).resolve().is_relative_to(unlabelled))
        files = [file for file in files if not is_pool(os.path.dirname(file))]
    if (path / "-1").is_dir():
        raise InputError(f"{path / '-1'} could be a class or unlabelled images, which -1 often means; rename it.")
    if all(os.path.dirname(file) == str(path) for file in files):
        if files and among_others and path != unlabelled:  # one class's folder, as `examples/*` gives
            return dict.fromkeys(files, unicodedata.normalize("NFC", path.name).strip())
        raise InputError(
            f"{path} has no folders of images; put each class's examples in a folder of that name, "
            "or give `labelled` a table of files and labels."
        )
    if path.is_relative_to(unlabelled):  # loose images are there to be labelled
        files = [file for file in files if os.path.dirname(file) != str(path)]
    source = folders.read(path, files)
    pairs = zip(source.images, source.labels, strict=True)
    return {str(file): source.class_names[label].strip() for file, label in pairs if label >= 0}


def _as_one_class(path: Path, labels: Labels, sources: list[Labels]) -> Labels:
    """A lone folder of folders is usually an archive's wrapping, but not if another source has a class of its name."""
    tops = {Path(file).relative_to(path).parts[0] for file in labels} if path.is_dir() else set()
    if len(tops) == 1 and any(tops <= set(other.values()) for other in sources if other is not labels):
        return dict.fromkeys(labels, tops.pop())
    return labels


def _from_table(table: Path, unlabelled: Path, among_others: bool, missing: Labels, guessed: set[str]) -> Labels:
    """Adds the rows whose files are nowhere to `missing`, and the files that have predicted labels to `guessed`."""
    rows = read_table(table)
    if among_others and any(row.is_guess for row in rows):
        rows = [row for row in rows if not row.is_guess]
        log.info("%s is a table of predictions, so only the labels that you changed or gave are examples.", table.name)
    numbers, names = number_classes(row.label for row in rows)
    finders, labels = [FileFinder(unlabelled), FileFinder(table.parent)], Labels()
    for row, number in zip(rows, numbers, strict=True):
        if number < 0:
            continue
        if not (file := _find(row.file, finders)):
            missing[f"{row.file} (line {row.line} of {table.name})"] = names[number]
        elif labels.setdefault(file, names[number]) != names[number]:
            raise InputError(f"{table} gives {row.file} both {labels[file]} and {row.label}; delete line {row.line}.")
        elif row.is_guess:
            guessed.add(file)
    return labels


def _find(written: str, finders: list[FileFinder]) -> str | None:
    exact = sorted({file for finder in finders if (file := finder.exactly(written))})
    if len(exact) > 1 and not os.path.samefile(*exact):
        raise InputError(f"{written} could be {exact[0]} or {exact[1]}; give its whole path in the table.")
    if exact:
        return exact[0]
    if os.path.isabs(written) and (os.path.isdir(os.path.dirname(written)) or written.startswith(finders[0].folder)):
        return None  # deleted: another file of its name is not it
    return next(filter(os.path.isfile, (finder.find(written) for finder in finders)), None)
