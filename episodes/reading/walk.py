"""The files below a folder, and the hashes of their contents."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from episodes.files import cache_folder, database, file_stamp
from episodes.reading.images import EXTENSIONS, OTHER_KINDS, header

log = logging.getLogger(__name__)

NEVER_IMAGES = (".txt", ".json", ".xml", ".csv", ".py", ".pyc")  # which are too many to open each
HASHES_AT_A_TIME = 500


def is_litter(name: str) -> bool:
    """Tell whether the name is of something that systems and tools leave behind."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "@eaDir")


def all_files(folder: str | Path, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Yield every file below `folder` that is not litter, in order of name."""
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        if not above:
            raise
        log.warning("Left out the folder %s (%s).", folder, error.strerror)
        return
    for entry in entries:
        if not is_litter(entry.name):
            yield from all_files(entry.path, above | {real}) if entry.is_dir() else [entry.path]


def looks_like_image(file: str) -> bool:
    name = file.lower()
    return name.endswith(EXTENSIONS) or (
        not name.endswith(NEVER_IMAGES) and os.path.isfile(file) and bool(header(file))
    )


def image_files(folder: str | Path) -> Iterator[str]:
    """Yield every file below `folder` that looks like a picture, in order of name. It may be one such file itself."""
    return filter(looks_like_image, [str(folder)] if os.path.isfile(folder) else all_files(folder))


def content_hashes(files: Iterable[str]) -> dict[str, str]:
    """Return the hash of each file that can be read. The cache spares reading a file again until it changes."""
    hashes, stamps = {}, {}
    schema = "CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT) WITHOUT ROWID"
    with database(cache_folder() / "hashes.sqlite", schema) as known, ThreadPoolExecutor(4) as threads:
        for file in filter(os.path.isfile, files):
            key = os.fsencode(file), file_stamp(file)
            if row := known.execute("SELECT content FROM files WHERE path = ? AND stamp = ?", key).fetchone():
                hashes[file] = row[0]
            elif not file.lower().endswith(tuple(OTHER_KINDS)) or header(file):  # A video is slow to hash.
                stamps[file] = key
        new = list(stamps)
        for start in tqdm(range(0, len(new), HASHES_AT_A_TIME), "Checking", leave=False, delay=2, disable=None):
            some = new[start : start + HASHES_AT_A_TIME]
            found = {file: content for file, content in zip(some, threads.map(_hash, some), strict=True) if content}
            with known:
                known.executemany("REPLACE INTO files VALUES (?, ?, ?)", [(*stamps[f], found[f]) for f in found])
            hashes |= found
    return hashes


def _hash(file: str) -> str | None:
    try:
        with open(file, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:20]
    except OSError:  # Decoding reports it.
        return None
