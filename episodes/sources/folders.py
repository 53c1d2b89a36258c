"""What a tree of folders says about its images: `CLASS/*.jpg`, among splits and folders that only hold files."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from episodes.errors import InputError, some_of
from episodes.reading.names import is_no_class, is_plain, only_hold_files, own_words, says_images, split_named
from episodes.store import NO_SPLIT

log = logging.getLogger(__name__)

Tree: TypeAlias = dict[str, "Tree"]
"""Subfolders by name. A folder with images directly in it has the key `LOOSE` too."""
LOOSE = ""


class Entry(NamedTuple):
    label: str | None
    """Empty for an image that is marked as unlabelled, and None where nothing is said."""
    split: int


def folder_entries(path: Path, files: list[str], top_level: bool = False) -> dict[str, Entry]:
    """Return each file's class and split. With `top_level`, the first folders are the classes, whatever their names."""
    start, tree = len(os.path.join(path, "")), Tree()
    folders = [file[start:].rpartition(os.sep)[0] for file in files]
    for folder in dict.fromkeys(folders):
        node = tree
        for name in (*filter(None, folder.split(os.sep)), LOOSE):
            node = node.setdefault(name, {})
    meanings = dict(_as_classes(tree, "", NO_SPLIT) if top_level else _read(path, tree, "", NO_SPLIT))
    return {file: meanings[folder] for file, folder in zip(files, folders, strict=True)}


def _read(path: Path, tree: Tree, at: str, split: int) -> Iterator[tuple[str, Entry]]:
    """Yield the meaning of each folder with images, for a `tree` that lies above the classes."""
    names = [name for name in tree if name != LOOSE and not is_no_class(name)]
    if splits := _splits(path / at, tree, names, split):
        inner = splits
    elif only_hold_files(names) or (len(names) == 1 and split == NO_SPLIT and LOOSE not in tree[names[0]]):
        inner = dict.fromkeys(names, split)  # The last is the folder that unzipping leaves around the rest.
    elif not (inner := {name: split for name in names if says_images(name) and len(tree[name]) > 1}):
        _check_classes(path / at, tree, names)
        yield from _as_classes(tree, at, split)
        return
    for name, below in tree.items():
        if name in inner:
            yield from _read(path, below, os.path.join(at, name), inner[name])
        else:
            yield from _all({name: below}, at, Entry("" if is_no_class(name) else None, split))


def _splits(folder: Path, tree: Tree, names: list[str], above: int) -> dict[str, int]:
    """Return the folders that are splits, if this is their level. Among other folders, `train` can be a class."""
    named = {name: split for name in names if (split := split_named(name)) != NO_SPLIT}
    # Other words must be the data set's, as in seg_train and seg_test, and not a class's, as in freight_train.
    splits = {
        name: split
        for name, split in named.items()
        if not own_words(name) or any(own_words(other) == own_words(name) and named[other] != split for other in named)
    }
    others = [name for name in names if name not in splits]
    inside = {(name, inner) for name in splits for inner in tree[name] if inner != LOOSE}
    if above != NO_SPLIT:
        return {folder.name: above} if names == [folder.name] else {}  # doubled, as in train/train
    if not (len(set(splits.values())) > 1 or len(inside) > 1 or all(only_hold_files([name]) for name in others)):
        return {}
    if odd := [name for name in others if {inner for _, inner in inside if not is_plain(inner)} & set(tree[name])]:
        raise InputError(f"In {folder}, {some_of(odd)} looks like a split; call it train, val or test, or move it out.")
    return splits


def _check_classes(folder: Path, tree: Tree, names: list[str]) -> None:
    """Folders of folders are classes, unless they look like splits by another name."""
    nested = [name for name in names if LOOSE not in tree[name] and not all(map(is_plain, tree[name]))]
    if len(nested) > 1 and any(split_named(name) != NO_SPLIT for name in nested):
        raise InputError(f"In {folder}, {some_of(nested)} could be classes or splits; call splits train, val and test.")
    if nested:
        log.info("Taking each of %s as one class, with all the folders in it.", some_of(nested))


def _as_classes(tree: Tree, at: str, split: int) -> Iterator[tuple[str, Entry]]:
    for name, below in tree.items():
        is_copy = len(below) > 1 and LOOSE not in below and below.keys() <= tree.keys()  # of the whole, inside itself
        label = "" if is_no_class(name) else None if name == LOOSE or is_copy or says_images(name) else name
        if (
            label
            and split == NO_SPLIT
            and all(split_named(inner) != NO_SPLIT and not own_words(inner) for inner in below)
        ):
            for inner in below:
                yield from _all({inner: below[inner]}, os.path.join(at, name), Entry(label, split_named(inner)))
        else:
            yield from _all({name: below}, at, Entry(label, split))


def _all(tree: Tree, at: str, entry: Entry) -> Iterator[tuple[str, Entry]]:
    for name, below in tree.items():
        yield from [(at, entry)] if name == LOOSE else _all(below, os.path.join(at, name), entry)
