"""Which files to label, and from which examples. Imports no torch."""

import logging
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from episodes.errors import InputError, counted, some_of
from episodes.reading.finder import FileFinder
from episodes.reading.labels import check_case
from episodes.reading.names import is_no_class, says_images
from episodes.reading.tables import read_table
from episodes.reading.walk import image_files
from episodes.sources.labelled_files import FOLDERS, list_folder, locate
from tpn.predict.config import MOST_IMAGES, MOST_PROBABILITIES

log = logging.getLogger(__name__)

Labels = dict[str, str]
"""From a file's absolute path to its class's name. An empty name takes back the label of an earlier source."""
LOST_BY_PANDAS = {"NA", "N/A", "n/a", "None", "null", "NULL"}  # names that it reads as no value


@dataclass(frozen=True)
class Collection:
    examples: list[Labels]
    """One for each source, in the order given."""
    pool: list[str]
    """The files to label. Examples may be among them."""
    guessed: set[str]
    """Examples whose labels are earlier predictions. They teach, but are not taken as certain."""
    folder: Path
    """The nearest one that holds all of the pool."""


def gather(
    labelled: Sequence[str | Path], unlabelled: Sequence[str | Path], label_column: str | None = None
) -> Collection:
    """Find the examples in `labelled`, folders and tables, and the images in `unlabelled`, folders and files."""
    pools = [_existing(each, "unlabelled") for each in unlabelled]
    paths = [_existing(each, "labelled") for each in labelled]
    pool, missing, guessed = pool_files(pools), Labels(), set[str]()
    # Folders come first, since no program has rewritten their names.
    sources = {path: _from_folder(path, pools, label_column) for path in paths if path.is_dir()}
    sources = {path: _as_one_class(path, labels, list(sources.values())) for path, labels in sources.items()}
    for number, path in enumerate(paths):
        if path not in sources:
            if any(image_files(path)):
                raise InputError(f"{path} is an image with no label; give a folder of class folders, or a table.")
            known = {name for labels in sources.values() for name in labels.values()} - {""}
            sources[path], not_found, guesses = _from_table(path, pools, label_column, known, number, len(paths))
            missing, guessed = missing | not_found, guessed | guesses
    examples = [sources[path] for path in paths]
    names = sorted({name for labels in examples for name in labels.values()} - {""})
    if lost := [f"{row} of the class {name}" for row, name in missing.items() if name not in names]:
        raise InputError(f"There is no {some_of(lost)}, nor any other example of that; correct the table.")
    if missing:
        log.warning("Left out %s that cannot be found: %s.", counted(len(missing), "example"), some_of(list(missing)))
    if len(pool) > (most := min(MOST_IMAGES, MOST_PROBABILITIES // max(1, len(names)) - sum(map(len, examples)))):
        raise InputError(f"`unlabelled` holds {len(pool)} images, over the limit of {most}; label them in parts.")
    if paths and len(names) < 2:
        found = f"only the class {names[0]}" if names else "no class"
        raise InputError(
            f"`labelled` gives {found}, and there is nothing to tell it from; add examples of another, "
            "even if it is just called other."
        )
    check_case(names)
    if paths[1:] and paths[-1].is_file() and (new := set(names).difference(*(each.values() for each in examples[:-1]))):
        log.info("%s adds %s: %s.", paths[-1].name, counted(len(new), "new class", "new classes"), some_of(sorted(new)))
    folder = os.path.commonpath([each if each.is_dir() else each.parent for each in pools] or [Path.cwd()])
    return Collection(examples, pool, guessed, Path(folder))


def pool_files(paths: Sequence[str | Path], argument: str = "unlabelled") -> list[str]:
    """Return the images that `paths` name or hold, each once."""
    files: dict[str, None] = {}
    for path in (_existing(each, argument) for each in paths):
        if not (found := list(image_files(path))):
            raise InputError(f"{path} is not a folder with images in it, nor an image; give `{argument}` one that is.")
        files |= dict.fromkeys(found)
    return list(files)


def _existing(given: str | Path, argument: str) -> Path:
    path = Path(given).expanduser().resolve()
    if not path.exists():
        raise InputError(f"There is nothing at {path}; give `{argument}` a path that exists.")
    return path


def _from_folder(path: Path, pools: list[Path], label_column: str | None) -> Labels:
    if (path / "-1").is_dir():
        raise InputError(f"{path / '-1'} could be a class or unlabelled images, which -1 often means; rename it.")
    entries = list_folder(path, label_column, pools).entries
    if labels := {file: label.strip() for file, (label, _) in entries.items() if label}:
        return labels
    # One class's folder, as `examples/*` gives.
    files = [file for file in image_files(path) if not any(map(Path(file).is_relative_to, pools))]
    if files and not says_images(path.name):
        return (
            dict.fromkeys(files, unicodedata.normalize("NFC", path.name).strip()) if not is_no_class(path.name) else {}
        )
    raise InputError(
        f"{path} has no folders of images that are named for classes; put each class's examples in a folder of that "
        "name, or give `labelled` a table of files and labels."
    )


def _as_one_class(path: Path, labels: Labels, sources: list[Labels]) -> Labels:
    """A lone folder of folders is usually an archive's wrapping, but not if another source has a class of its name."""
    tops = {Path(file).relative_to(path).parts[0] for file in labels if Path(file).is_relative_to(path)}
    if len(tops) == 1 and any(tops <= set(other.values()) for other in sources if other is not labels):
        return dict.fromkeys(labels, tops.pop())
    return labels


def _from_table(
    path: Path, pools: list[Path], label_column: str | None, known: set[str], index: int, count: int
) -> tuple[Labels, Labels, set[str]]:
    """Return the labels of source `index` of `count`, the rows whose files are nowhere, and the guessed files."""
    finder = FileFinder(path.parent, pools)
    table = read_table(path, finder, None if label_column == FOLDERS else label_column, known)
    rows, may_clear = table.rows, index > 0
    if count > 1 and any(row.is_guess for row in rows):
        may_clear &= not (known & LOST_BY_PANDAS).difference(row.label for row in rows)
        rows = [row for row in rows if not row.is_guess]
        log.info(
            "%s is a table of predictions, so only the labels that you changed or checked are examples.", path.name
        )
    # Copies share a hash. Of their rows, the user's word comes first, and then a cleared label.
    rows = sorted((row for row in rows if row.label or may_clear), key=lambda row: (row.is_guess, not row.label))
    labels, missing, guessed = Labels(), Labels(), set[str]()
    for row, file in zip(rows, locate(table, finder, rows), strict=True):
        if not file:
            missing |= {f"{row.file} (line {row.line} of {path.name})": row.label} if row.label else {}
        elif file not in labels:
            labels[file] = row.label
            guessed |= {file} if row.is_guess else set()
        elif row.label not in ("", labels[file]) and not row.is_guess:
            raise InputError(f"{path} gives {row.file} both {labels[file]} and {row.label}; delete line {row.line}.")
    return labels, missing, guessed
