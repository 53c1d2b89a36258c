"""Finding the files that a label table names."""

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from episodes.errors import InputError, some_of
from episodes.source import image_files


class FileFinder:
    """For a table in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)

    def find(self, written: str) -> str:
        """The file as written, or in `images/`; else the image below the folder whose path ends most like it.

        That forgives another machine's folders, the case of letters, and a missing extension. A file that is nowhere
        keeps its path, for decoding to report.
        """
        if direct := self.exactly(written):
            return direct
        wanted = _parts(written)
        likeness = {
            file: _shared_folders(wanted, _parts(file[len(self.folder) :])) for file in self._by_name.get(wanted[0], [])
        }
        most = max([0, *likeness.values()])
        best = [file for file, shared in likeness.items() if shared == most]
        if len(best) > 1:
            raise InputError(f"{written} could be {some_of(best, 2)}; give its folder and extension in the table.")
        return best[0] if best else self._path(written)

    def exactly(self, written: str) -> str | None:
        return next(filter(os.path.isfile, (self._path(written), self._path(written, "images"))), None)

    def _path(self, written: str, inside: str = "") -> str:
        return os.path.normpath(os.path.join(self.folder, inside, written.replace("\\", "/")))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for file in image_files(self.folder):
            name = _parts(file)[0]
            for key in {name, os.path.splitext(name)[0]}:
                by_name[key].append(file)
        return by_name


def _parts(path: str) -> list[str]:
    """From the file's name outwards."""
    parts = unicodedata.normalize("NFKC", path).casefold().replace("\\", "/").split("/")
    return [part for part in reversed(parts) if part not in ("", ".")] or [""]


def _shared_folders(written: list[str], found: list[str]) -> int:
    """How many folders the two have in common, or -1 if they disagree: cats/1.jpg is never dogs/1.jpg."""
    pairs = list(zip(written[1:], found[1:], strict=False))
    return len(pairs) if all(first == second for first, second in pairs) else -1
