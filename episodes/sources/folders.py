"""Class folders: `CLASS/*.jpg`, or `{train,val,test}/CLASS/*.jpg`."""

import logging
import os
import re
from pathlib import Path

import numpy as np

from episodes.errors import InputError, some_of
from episodes.source import Source, from_files, image_files, split_code
from episodes.store import NO_SPLIT

log = logging.getLogger(__name__)

LAYOUT = "class folders"
NO_CLASS = ("unlabelled", "unlabeled")


def files(path: Path) -> list[str]:
    found = list(image_files(path)) if path.is_dir() else []
    return found if any(os.path.dirname(file) != str(path) for file in found) else []


def read(path: Path, files: list[str]) -> Source:
    start = len(os.path.join(path, ""))
    folders = [file[start:].rpartition(os.sep)[0] for file in files]
    distinct = list(dict.fromkeys(folders))
    places = [folder.split(os.sep) if folder else [] for folder in distinct]
    while _is_wrapped(places):
        places = [place[1:] for place in places]
    by_split = _has_split_folders(places)
    if by_split:
        _check_splits(path, places)
    else:
        _check_nesting(path, places)
    meaning = {folder: _class_and_split(place, by_split) for folder, place in zip(distinct, places, strict=True)}
    found = {file: meaning[folder] for file, folder in zip(files, folders, strict=True)}
    if outside := [file for file, where in found.items() if not where]:
        log.warning("Left out %d images that are in no class's folder: %s.", len(outside), some_of(outside, 3))
    names, splits = zip(*filter(None, found.values()), strict=True)
    return from_files([file for file, where in found.items() if where], names, np.array(splits))


def _check_splits(path: Path, places: list[list[str]]) -> None:
    """Another folder with the same classes in it is a split by another name, and must not be left out."""
    pairs = [place[:2] for place in places if len(place) > 1 and place[0].lower() not in NO_CLASS]
    classes = {name for top, name in pairs if split_code(top) != NO_SPLIT}
    if odd := sorted({top for top, name in pairs if split_code(top) == NO_SPLIT and name in classes}):
        raise InputError(f"In {path}, {some_of(odd)} looks like a split; call it train, val or test, or move it out.")


def _check_nesting(path: Path, places: list[list[str]]) -> None:
    """Folders of folders are classes, unless they look like splits by another name."""
    tops = sorted({place[0] for place in places if place})
    if len(tops) > 1 and NO_SPLIT not in map(split_code, tops):
        raise InputError(f"In {path}, {some_of(tops)} look like splits; give each class a folder in them.")
    nested = sorted(
        {place[0] for place in places if len(place) > 1} - {place[0] for place in places if len(place) == 1}
    )
    if len(nested) > 1 and any(re.search(r"(?i)(\b|_)(train|test)", name) for name in nested):
        raise InputError(f"In {path}, {some_of(nested)} could be classes or splits; call splits train, val and test.")
    if nested:
        log.info("Taking each of %s as one class, with all the folders in it.", some_of(nested))


def _class_and_split(place: list[str], by_split: bool) -> tuple[str, int] | None:
    if place and place[0].lower() in NO_CLASS:
        return "", NO_SPLIT
    if not by_split:
        return (place[0], NO_SPLIT) if place else None
    if len(place) < 2 or split_code(place[0]) == NO_SPLIT:
        return None
    return "" if place[1].lower() in NO_CLASS else place[1], split_code(place[0])


def _is_wrapped(places: list[list[str]]) -> bool:
    """Whether all the folders are inside one more, as unzipping leaves them."""
    tops = {place[0] for place in places if place}
    return len(tops) == 1 and split_code(min(tops)) == NO_SPLIT and all(len(place) != 1 for place in places)


def _has_split_folders(places: list[list[str]]) -> bool:
    """Whether the top folders are splits. One called `train` among others can be a class."""
    nested = {(place[0], place[1]) for place in places if len(place) > 1 and split_code(place[0]) != NO_SPLIT}
    return len(nested) > 1
