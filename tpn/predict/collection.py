"""Which files to label, and from which examples. Imports no torch."""

import importlib.util
import logging
import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from episodes.errors import InputError, counted, some_of
from episodes.reading.finder import FileFinder
from episodes.reading.labels import check_case, is_missing
from episodes.reading.names import is_no_class, says_images
from episodes.reading.tables import Row, read_table
from episodes.reading.walk import all_files, image_files, is_litter
from episodes.sources.labelled_files import FOLDERS, list_folder, locate
from tpn.predict.answers import WAYS_OF_ASKING, WITHOUT_LABEL, Answer
from tpn.predict.config import MOST_IMAGES, MOST_PROBABILITIES
from tpn.predict.predictions import Status

log = logging.getLogger(__name__)

Paths = str | Path | Sequence[str | Path]
Labels = dict[str, str]
"""From a file's absolute path to its class's name."""
LOST_BY_PANDAS = {"NA", "N/A", "n/a", "None", "null", "NULL"}  # names that it reads as no value


@dataclass(frozen=True)
class Collection:
    sources: list[dict[str, Answer]]
    """What each one says of the files, by absolute path, in the order given."""
    pool: list[str]
    """The files to label. Examples may be among them."""
    folder: Path
    """The nearest one that holds all of the pool."""
    classes: Sequence[str] = ()
    """Those to label by name."""
    searched: Sequence[Path] = ()
    """The folders that its images came from."""

    def distinct_files(self, indices: dict[str, int]) -> list[str]:
        """Return a file for each distinct image of `indices`: its first in the pool, or else an example."""
        files = {indices[file]: file for file in [*indices, *reversed(self.pool)] if file in indices}
        return [files[index] for index in range(len(files))]


def gather(
    labelled: Paths,
    unlabelled: Paths,
    label_column: str | None = None,
    classes: Sequence[str] = (),
    is_open: bool = False,
    answers: Path | None = None,
) -> Collection:
    """Find the examples in `labelled`, folders and tables, and the images in `unlabelled`, folders and files.

    If more answers may come, so that it `is_open`, a single class is no mistake. `answers` is the live page's own
    table, which comes last.
    """
    pools = [_existing(each, "unlabelled") for each in as_list(unlabelled)]
    paths = [_existing(each, "labelled") for each in as_list(labelled)]
    pool, missing = pool_files(pools), Labels()
    empty = {path: _empty_classes(path, pools) for path in paths if path.is_dir()}
    # Folders come first, since no program has rewritten their names.
    folders = {path: _from_folder(path, pools, label_column, bool(names)) for path, names in empty.items()}
    folders = {path: _as_one_class(path, labels, list(folders.values())) for path, labels in folders.items()}
    read = {path: {file: Answer(name, "example") for file, name in labels.items()} for path, labels in folders.items()}
    named = _named(classes, [name for names in empty.values() for name in names], _classes_of(read.values()))
    for number, path in enumerate(paths):
        if path not in read:
            if any(image_files(path)):
                raise InputError(f"{path} is an image with no label; give a folder of class folders, or a table.")
            known = _classes_of(read.values()) | set(named)
            finder = FileFinder(path.parent, pools)
            read[path], not_found = _from_table(path, finder, label_column, known, number, len(paths))
            missing |= not_found
    sources = [read[path] for path in paths]
    if answers:  # It lies beside the collection, perhaps in a home folder, where its images are not to be looked for.
        own, not_found = _from_table(answers, FileFinder(pools[0], [*pools, *folders]), None, set(), len(paths), 1)
        sources, missing = [*sources, own], missing | not_found
    names = sorted(_classes_of(sources) | set(named))
    if not is_open and (lost := [f"{row} of the class {name}" for row, name in missing.items() if name not in names]):
        raise InputError(f"There is no {some_of(lost)}, nor any other example of that; correct the table.")
    if missing:
        log.warning("Left out %s that cannot be found: %s.", counted(len(missing), "example"), some_of(list(missing)))
    if len(pool) > (most := min(MOST_IMAGES, MOST_PROBABILITIES // max(1, len(names)) - sum(map(len, sources)))):
        raise InputError(f"`unlabelled` holds {len(pool)} images, over the limit of {most}; label them in parts.")
    if (paths or named) and len(names) < 2 and not is_open:
        found = f"only the class {names[0]}" if names else "no class"
        raise InputError(
            f"`{'labelled' if paths else 'classes'}` gives {found}, and there is nothing to tell it from; "
            f"add {'examples of ' * bool(paths)}another, even if it is just called other."
        )
    for each in named, *(_classes_of([source]) for source in sources):
        check_case(each)
    new = set(names) - set(named) - _classes_of(sources[:-1])
    if new and not answers and paths[1:] and paths[-1].is_file():
        log.info("%s adds %s: %s.", paths[-1].name, counted(len(new), "new class", "new classes"), some_of(sorted(new)))
    folder = os.path.commonpath([each if each.is_dir() else each.parent for each in pools] or [Path.cwd()])
    return Collection(sources, pool, Path(folder), named, [*pools, *folders])


def as_list(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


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


def _classes_of(sources: Iterable[dict[str, Answer]]) -> set[str]:
    return {answer.label for answers in sources for answer in answers.values()} - {""}


def _empty_classes(path: Path, pools: list[Path]) -> list[str]:
    """Return the names of the class folders in `path` that hold nothing."""
    folders = (each for each in sorted(path.iterdir()) if each.is_dir() and not is_litter(each.name))
    empty = (each for each in folders if not any(all_files(each)) and each not in pools)
    return [each.name for each in empty if not (is_no_class(each.name) or says_images(each.name))]


def _named(classes: Sequence[str], empty: list[str], with_examples: set[str]) -> list[str]:
    """Return the classes to label by name: those that were given, and the `empty` folders."""
    if isinstance(classes, str) or any(is_missing(name.strip()) for name in classes):
        raise InputError("`classes` takes several names, none of them empty, -1 or nan.")
    empty = [name for name in empty if unicodedata.normalize("NFC", name).strip() not in with_examples]
    if (classes or empty) and not importlib.util.find_spec("open_clip"):
        if classes or len(with_examples) < 2:
            raise InputError("Labelling from names needs the extra text; run 'pip install open_clip_torch'.")
        log.warning("Left out the empty %s. With the extra text, it would be labelled by name.", some_of(empty))
        return []
    if empty:
        log.info("Going by the name alone for the empty folders %s.", some_of(empty))
    return sorted({unicodedata.normalize("NFC", name).strip() for name in [*classes, *empty]})


def _from_folder(path: Path, pools: list[Path], label_column: str | None, has_empty_classes: bool) -> Labels:
    if has_empty_classes and not any(all_files(path)):
        return {}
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
    path: Path, finder: FileFinder, label_column: str | None, known: set[str], index: int, count: int
) -> tuple[dict[str, Answer], Labels]:
    """Return the answers of source `index` of `count`, and the rows whose files are nowhere."""
    table = read_table(path, finder, None if label_column == FOLDERS else label_column, known)
    rows, may_clear = table.rows, index > 0
    if count > 1 and any(row.is_guess for row in rows):
        may_clear &= not (known & LOST_BY_PANDAS).difference(row.label for row in rows)
        rows = [row for row in rows if not row.is_guess or row.status in WITHOUT_LABEL]
        log.info(
            "%s is a table of predictions, so only the labels that you changed or checked are examples.", path.name
        )
    # Copies share a hash. Of their rows, the user's word comes first, and then a cleared label.
    rows = [row for row in rows if row.label or may_clear or row.status]
    rows.sort(key=lambda row: (row.is_guess, not row.label))
    answers, missing = dict[str, Answer](), Labels()
    for row, file in zip(rows, locate(table, finder, rows), strict=True):
        if not file:
            missing |= {f"{row.file} (line {row.line} of {path.name})": row.label} if row.label else {}
        elif (label := answers.setdefault(file, answer_of(row)).label) != row.label and row.label and not row.is_guess:
            raise InputError(f"{path} gives {row.file} both {label} and {row.label}; delete line {row.line}.")
    return answers, missing


def answer_of(row: Row) -> Answer:
    asked = row.asked if row.asked in WAYS_OF_ASKING else ""
    if row.status in WITHOUT_LABEL and (row.is_guess or not row.label):
        return Answer("", asked, row.status, row.time, row.replaced)
    if row.is_guess:
        return Answer(row.label, "example", "guess")
    if row.status == "none" or (row.status not in ("", *get_args(Status)) and not row.label):
        raise InputError(
            f"{row.file} has the status {row.status}; give it either a label, or none or skipped with no label."
        )
    return Answer(row.label, asked, "", row.time, row.replaced)
