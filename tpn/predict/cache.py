"""Each image's vector and thumbnail, kept by the file's content: a moved file is not embedded again."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from episodes.errors import InputError
from episodes.files import cache_folder, file_stamp

FORMAT = 2
HASHES_AT_A_TIME = 500
TABLES = """
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS images (weights TEXT, content TEXT, vector BLOB, thumbnail BLOB, UNIQUE (weights, content));
"""


class Cache:
    """It shows only the vectors of one `weights`, so that two versions of an encoder are never mixed."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.weights: str = self._one("SELECT weights FROM images ORDER BY rowid DESC LIMIT 1") or ""
        self.hashed: list[tuple[bytes, str, str]] = []  # written in batches, so that other runs are not locked out

    def content(self, file: str) -> str:
        """A hash of the file, which is read only if it has changed."""
        stamp, path = file_stamp(file), os.fsencode(file)
        if known := self._one("SELECT content FROM files WHERE path = ? AND stamp = ?", path, stamp):
            return str(known)
        with open(file, "rb") as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest()[:20]
        self.hashed.append((path, stamp, content))
        if len(self.hashed) >= HASHES_AT_A_TIME:
            self.add([])
        return content

    def has(self, content: str) -> bool:
        return bool(self._image("1", content))

    def vector(self, content: str) -> np.ndarray:
        return np.frombuffer(self._image("vector", content), "<f4")

    def thumbnail(self, content: str) -> bytes:
        return bytes(self._image("thumbnail", content))

    def add(self, images: Iterable[tuple[str, np.ndarray, bytes]]) -> None:
        """Contents, vectors and thumbnails. They and the latest hashes are on the disk when this returns."""
        rows = ((self.weights, content, vector.astype("<f4").tobytes(), jpeg) for content, vector, jpeg in images)
        self.database.executemany("REPLACE INTO images VALUES (?, ?, ?, ?)", rows)
        self.database.executemany("REPLACE INTO files VALUES (?, ?, ?)", self.hashed)
        self.database.commit()
        self.hashed.clear()

    def _image(self, column: str, content: str) -> Any:
        return self._one(f"SELECT {column} FROM images WHERE weights = ? AND content = ?", self.weights, content)

    def _one(self, query: str, *values: object) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row and row[0]


@contextmanager
def open_cache(encoder: str) -> Iterator[Cache]:
    path = cache_folder() / "embeddings" / f"{encoder}-{FORMAT}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database, database:
            database.executescript(TABLES)
            yield Cache(database)
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"The cache {path} failed: {error}; make room for it, or delete it if it is damaged."
        ) from error
