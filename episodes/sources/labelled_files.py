"""Image files that are labelled by their folders, by tables, or by both."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from episodes.errors import InputError, counted, some_of
from episodes.reading.cells import SUFFIXES, NotATable
from episodes.reading.finder import FileFinder, has_images
from episodes.reading.labels import NUMBER, InDoubt, check_case, class_names
from episodes.reading.names import split_named
from episodes.reading.tables import Row, Table, read_table
from episodes.reading.walk import all_files, looks_like_image
from episodes.source import Source, from_files
from episodes.sources.folders import Entry, folder_entries
from episodes.store import NO_SPLIT, SPLITS

log = logging.getLogger(__name__)

LAYOUT = "class folders or label tables"
FOLDERS = "folder"  # as a label column, it means the folders' names
SAMPLE = re.compile(r"submi|^sample(?!s)", re.IGNORECASE)  # a contest's example of an answer
Tables = list[tuple[Table, FileFinder]]
MOST_TABLES = 20  # in one folder. More are notes on single images.


class Listing(NamedTuple):
    entries: dict[str, Entry]
    """The images that have a label, or are marked as having none."""
    tables: list[str]

    def source(self) -> Source:
        labels, splits = zip(*self.entries.values(), strict=True)
        return from_files(list(self.entries), labels, np.array(splits))


def list_table(path: Path, label_column: str | None = None) -> Listing:
    finder = FileFinder(path.parent)
    return Listing(_entries(read_table(path, finder, label_column), finder), [str(path)])


def list_folder(path: Path, label_column: str | None = None, pools: Sequence[Path] = ()) -> Listing:
    """Read the labels from the folders and tables below `path`, leaving out those of `pools` that lie inside it."""
    apart = [pool for pool in pools if not path.is_relative_to(pool)]
    is_pool = cache(lambda folder: any(map(Path(folder).resolve().is_relative_to, apart)))  # even if it is linked here
    everything = [file for file in all_files(path) if not (apart and is_pool(os.path.dirname(file)))]
    files = list(filter(looks_like_image, everything))
    try:
        folders, refusal = folder_entries(path, files), None
    except InputError as error:
        folders, refusal = dict.fromkeys(files, Entry(None, NO_SPLIT)), error
    classes = {entry.label for entry in folders.values() if entry.label}
    tables = [] if label_column == FOLDERS else _tables(everything, label_column, pools, classes)
    tables = _labelling(tables, len(files), classes)
    if label_column == FOLDERS and not classes:
        folders = folder_entries(path, files, top_level=True)
    elif refusal and not tables:
        raise refusal
    if label_column not in (None, FOLDERS) and not (tables or pools):
        raise InputError(f"No table in {path} has the column {label_column}; check its name, or leave it out.")
    entries = _with_tables(path, folders, tables, label_column is not None) if tables else folders
    entries = {file: entry for file, entry in entries.items() if entry.label is not None}
    if entries and (outside := [file for file in files if file not in entries]) and len(apart) == len(pools):
        log.warning(
            "Left out %s with no class's folder or row: %s.", counted(len(outside), "image"), some_of(outside, 3)
        )
    return Listing(entries, [str(table.path) for table, _ in tables])


def locate(table: Table, finder: FileFinder, rows: list[Row]) -> list[str | None]:
    """Return each row's file. A row with a hash follows the content, and takes no other file at its path."""
    moved = finder.follow({row.content: row.file for row in rows if row.content})
    split = split_named(table.path.stem)
    files = [
        moved.get(row.content) if row.content else finder.find(row.file, split if row.split == NO_SPLIT else row.split)
        for row in rows
    ]
    loose = [
        bool(file and not row.content and finder.is_guesswork(row.file, file))
        for row, file in zip(rows, files, strict=True)
    ]
    # Where other bare names are of images outside the pools, a namesake in a pool is not the one that went missing.
    if any(loose) and any(
        file and "/" not in row.file and not finder.in_pool(file) for row, file in zip(rows, files, strict=True)
    ):
        return [None if is_loose else file for file, is_loose in zip(files, loose, strict=True)]
    return files


def _entries(table: Table, finder: FileFinder) -> dict[str, Entry]:
    """A file that is nowhere keeps its path, for decoding to report."""
    rows: dict[str, Row] = {}
    for row, found in zip(table.rows, locate(table, finder, table.rows), strict=True):
        file = found or finder.as_written(row.file)
        if not found and os.path.isfile(file):
            log.warning("Left out line %d of %s, since %s is another picture.", row.line, table.path.name, file)
            continue
        earlier = rows.setdefault(file, row)
        if row.content and (row.is_guess or earlier.is_guess):  # Copies share a hash, and only one need be corrected.
            rows[file] = earlier if row.is_guess else row
        elif (earlier.label, earlier.split) != (row.label, row.split):
            raise InputError(
                f"Lines {earlier.line} and {row.line} of {table.path} disagree about {row.file}; delete one."
            )
    if guesses := sum(row.is_guess for row in rows.values()):
        log.info("Taking %d predicted labels as unknown. To accept them, delete the column tpn_guess.", guesses)
    check_case({row.label for row in rows.values()})
    return {file: Entry("" if row.is_guess else row.label, row.split) for file, row in rows.items()}


def _tables(files: list[str], label_column: str | None, pools: Sequence[Path], classes: set[str]) -> Tables:
    """Read those of `files` that name images. One in a folder without images names those of the folder above."""
    candidates, found = [file for file in files if file.lower().endswith(SUFFIXES)], []
    counts = Counter(map(os.path.dirname, candidates))
    top = Path(os.path.commonpath(list({os.path.dirname(file) for file in files}))) if candidates else Path()
    finder_in = cache(lambda folder: FileFinder(folder, pools))
    for path in (Path(file) for file in candidates if counts[os.path.dirname(file)] <= MOST_TABLES):
        folder = path.parent
        while folder != top and not has_images(folder):
            folder = folder.parent
        try:
            found.append((read_table(path, finder_in(folder), label_column), finder_in(folder)))
        except NotATable:
            continue
        except InDoubt as doubt:
            if classes not in doubt.candidates:  # Otherwise the folders say which is meant.
                raise InputError(f"{doubt} To take the folders' names, set `label_column={FOLDERS}`.") from doubt
    return found


def _labelling(tables: Tables, images: int, classes: set[str]) -> Tables:
    """Keep the tables that give true labels. Data sets also come with lists, checksums, captions and sample answers."""
    declared = {row.label for table, _ in tables if table.declared for row in table.rows}

    def could_label(table: Table) -> bool:
        labels = {row.label for row in table.rows}
        if table.declared or (declared and labels <= declared):
            return bool(labels)
        is_numbering = len(labels) == len(table.rows) and all(map(NUMBER.fullmatch, labels))
        if declared or len(labels) < 2 or is_numbering:
            return False
        # Beside class folders it must have their names, or be a real table of most images with few values.
        is_like_classes = 2 * len(labels) - 1 <= len(table.rows) >= images / 2 and table.path.suffix.lower() != ".txt"
        return len(classes) < 2 or bool(labels & classes) or is_like_classes

    def is_weak(table: Table, finder: FileFinder) -> bool:
        labels, rows = {row.label for row in table.rows}, table.rows
        is_legend = len(labels) == len(rows) <= images / 2 and all(row.file.isdigit() for row in rows)
        names = [table.path.stem, *Path(min(finder.candidates(rows[0].file), default="")).parts[-3:-1]]
        is_filler = len(labels) == 1 and len(rows) > 20 and SPLITS.index("test") in map(split_named, names)
        return is_legend or is_filler or bool(SAMPLE.search(table.path.stem)) or any(row.is_guess for row in rows)

    tables = [each for each in tables if could_label(each[0])]
    return [each for each in tables if not is_weak(*each)] or ([] if len(classes) > 1 else tables)


def _with_tables(path: Path, folders: dict[str, Entry], tables: Tables, chosen: bool) -> dict[str, Entry]:
    listed = _merged(folders, tables)
    in_folders = {file: entry.label for file, entry in folders.items() if entry.label}
    meanings = class_names({entry.label or "" for entry in listed.values()}, set(in_folders.values()))
    pairs = {
        (meanings[entry.label], in_folders[file])
        for file, entry in listed.items()
        if entry.label and file in in_folders
    }
    is_numbering = all(NUMBER.fullmatch(label) for label, _ in pairs) and not set(dict(pairs)) & set(
        in_folders.values()
    )
    if is_numbering and len(pairs) == len(dict(pairs)) == len({name for _, name in pairs}) > 1:
        meanings = {label: dict(pairs).get(name, name) for label, name in meanings.items()}  # the folders' own numbers
    elif any(label != name for label, name in pairs):
        covers = 2 * sum(file in listed for file in in_folders) >= len(in_folders)
        unrelated = not set(meanings.values()) & set(in_folders.values())
        declared = all(table.declared for table, _ in tables) or len(set(in_folders.values())) < 2
        if not (chosen or (covers and unrelated and declared)):
            raise InputError(
                f"The folders in {path} and {tables[0][0].path.name} give different labels; name that table in place "
                f"of the folder, or set `label_column={FOLDERS}` to take the folders' names."
            )
        log.info("Taking the labels from %s, and not from the folders' names.", tables[0][0].path.name)
        return listed
    if not set(meanings.values()) & set(in_folders.values()):
        return listed | {file: entry for file, entry in folders.items() if entry.label == "" and file not in listed}
    named = {
        file: Entry(meanings[label or ""] or in_folders.get(file, ""), split) for file, (label, split) in listed.items()
    }
    return folders | named


def _merged(folders: dict[str, Entry], tables: Tables) -> dict[str, Entry]:
    """Join the tables. A row with no split takes that of its table's name, or else of its image's folder."""
    entries: dict[str, Entry] = {}
    sources: dict[str, Path] = {}
    for table, finder in tables:
        own = _entries(table, finder)
        meanings = class_names(
            {entry.label or "" for entry in own.values()}, {e.label or "" for e in entries.values()} - {""}
        )
        for file, (label, split) in own.items():
            new = Entry(meanings[label or ""], split_named(table.path.stem) if split == NO_SPLIT else split)
            old, first = entries.get(file, new), sources.setdefault(file, table.path)
            if (old.label and new.label and old.label != new.label) or NO_SPLIT != old.split != new.split != NO_SPLIT:
                raise InputError(f"{first} and {table.path} disagree about {file}; keep one, or name the table to use.")
            entries[file] = Entry(old.label or new.label, max(old.split, new.split))
    check_case({entry.label or "" for entry in entries.values()})
    for file, (label, split) in entries.items():
        if split == NO_SPLIT and file in folders:
            entries[file] = Entry(label, folders[file].split)
    # A lone train.csv is all the data, and no split of it.
    splits = {entry.split for entry in (*entries.values(), *(each for each in folders.values() if each.label))}
    if len(splits - {NO_SPLIT}) < 2 and all(row.split == NO_SPLIT for table, _ in tables for row in table.rows):
        return {file: Entry(label, NO_SPLIT) for file, (label, _) in entries.items()}
    return entries
