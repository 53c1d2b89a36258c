"""Finding the files that a label table names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from episodes.errors import InputError, some_of
from episodes.reading.images import READABLE
from episodes.reading.names import is_mask, split_named, words
from episodes.reading.walk import content_hashes, image_files
from episodes.store import NO_SPLIT, SPLITS

Parts = tuple[str, ...]
"""A path from its name outwards, spelled loosely."""

UPLOADED = re.compile(r"^(.*/)?upload/\d+/[0-9a-f]{8}-|^/data/local-files/\?d=")  # by Label Studio
NUMBERED = re.compile(r"^0*(\d+)(\.0$)?")  # Spreadsheets drop zeros in front, and pandas adds one behind.
TRAIN_IN_TEST = (SPLITS.index("train"), SPLITS.index("test"))
ASIDE = {"meta", "metadata", "annotation", "annotations", "labels", "lists", "splits", "csv"}
MOST_COMPARED = 8  # files of one name, to see whether they are copies


class FileFinder:
    """Finds files for a table in `folder`. Its rows may also name the files of `pools`, which are being labelled."""

    def __init__(self, folder: Path, pools: Sequence[Path] = ()) -> None:
        self.folder, self.pools = str(folder), [str(pool) for pool in pools]

    @cached_property
    def root(self) -> str:
        """The folder to search: the table's, or the one above if that is only a data set's folder of annotations."""
        above = os.path.dirname(self.folder)
        is_aside = words(os.path.basename(self.folder)) & ASIDE or above in map(os.path.dirname, self.pools)
        return above if is_aside and not has_images(self.folder) else self.folder

    def find(self, written: str, split: int = NO_SPLIT) -> str | None:
        """Return the one picture that `written` can mean, or None. `split` is that of its row or its table."""
        files = self.candidates(written)
        if split != NO_SPLIT and not (len(files) == 1 and os.path.isabs(written)):
            # A contest has both train/0.jpg and test/0.jpg. A pool that is named for another split is never meant.
            splits = {file: self._split_of(file, written) for file in files}
            files = [file for file in files if splits[file] == split] or [
                file
                for file in files
                if splits[file] == NO_SPLIT or (not self.in_pool(file) and (split, splits[file]) != TRAIN_IN_TEST)
            ]
        if len(files) > 1:
            name = written.replace("\\", "/").rpartition("/")[2]
            files = [file for file in files if name in (Path(file).name, Path(file).stem)] or files
            files = [file for file in files if file.lower().endswith(tuple(READABLE))] or files
        if len(files) > MOST_COMPARED or (len(files) > 1 and len(set(content_hashes(files).values())) != 1):
            raise InputError(f"{written} could be {some_of(files, 2)}; give its folder and extension in the table.")
        return max(files, key=self.in_pool, default=None)

    def candidates(self, written: str) -> list[str]:
        """Return the files at the path as it is written, or else those whose paths end with it, or it with theirs.

        That forgives another machine's folders, the case of letters and a missing extension.
        """
        path = written.replace("\\", "/")
        if own := _existing([self.folder], path) or _existing([os.path.join(self.folder, "images")], path):
            return list(dict.fromkeys(own + _existing(self.pools, path)))
        if os.path.isabs(path) and (os.path.isdir(os.path.dirname(path)) or self.in_pool(path)):
            return []  # It was deleted, and another file of its name is not it.
        if "://" in path or UPLOADED.match(path):
            path = unquote(UPLOADED.sub("", path)).partition("?")[0]
        parts = _parts(path)
        endings, wholes = self._index
        return endings.get(parts) or next(filter(None, (wholes.get(parts[:n]) for n in range(len(parts), 0, -1))), [])

    def is_guesswork(self, written: str, file: str) -> bool:
        """Tell whether nothing but its name leads from a row to `file`, which is in a pool."""
        return self.in_pool(file) and len(_parts(written)) == 1 and file != self.as_written(written)

    def follow(self, rows: dict[str, str]) -> dict[str, str]:
        """From hashes, each with its path as written, to files with that content. The likeliest are read first."""
        found: dict[str, str] = {}
        for files in (
            lambda: (file for path in rows.values() for file in _existing([self.folder, *self.pools], path)),
            lambda: chain.from_iterable(map(image_files, self.pools)),
            lambda: image_files(self.root),
        ):
            if len(found) < len(rows):
                found = {content: file for file, content in content_hashes(files()).items() if content in rows} | found
        return found

    def as_written(self, written: str) -> str:
        return os.path.normpath(os.path.join(self.folder, written.replace("\\", "/")))

    def in_pool(self, file: str) -> bool:
        return file.startswith(tuple(os.path.join(pool, "") for pool in self.pools))

    def _split_of(self, file: str, written: str) -> int:
        """Return the split that the file's folders name, apart from those that the table spells out or lies in."""
        shared = os.path.commonpath([file, self.folder])
        folders = file[len(shared) :].split(os.sep)[: -len(_parts(written))]
        return next((split for split in map(split_named, folders) if split != NO_SPLIT), NO_SPLIT)

    @cached_property
    def _index(self) -> tuple[dict[Parts, list[str]], dict[Parts, list[str]]]:
        """Return the files by every ending of their paths, and by their whole paths, a pool's name included."""
        paths = {file: file[len(self.root) :] for file in image_files(self.root)}
        for pool in self.pools:
            start = len(os.path.dirname(pool if os.path.isdir(pool) else os.path.dirname(pool)))
            paths |= {file: file[start:] for file in image_files(pool)}
        endings, wholes = defaultdict(list), defaultdict(list)
        for file, path in paths.items():
            name, *folders = _parts(path)
            for each in {name, os.path.splitext(name)[0]}:
                wholes[each, *folders].append(file)
                fewest = bool(folders and is_mask(folders[0]))  # A bare name is no mask's.
                for count in range(fewest, len(folders) + 1):
                    endings[each, *folders[:count]].append(file)
        return endings, wholes


def has_images(folder: str | Path) -> bool:
    return any(not is_mask(Path(file).parent.name) for file in image_files(folder))


def _existing(folders: Iterable[str], path: str) -> list[str]:
    return [file for folder in folders if os.path.isfile(file := os.path.normpath(os.path.join(folder, path)))]


def _parts(path: str) -> Parts:
    parts = unicodedata.normalize("NFKC", path).casefold().replace(" ", "_").replace("\\", "/").split("/")
    return NUMBERED.sub(r"\1", parts[-1]), *(part for part in parts[-2::-1] if part not in ("", "."))
