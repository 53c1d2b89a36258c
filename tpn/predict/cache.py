"""Each image's vector and thumbnail, kept by the file's content: a moved file is not embedded again."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from episodes.files import cache_folder, database

FORMAT = 2
TABLES = """
CREATE TABLE IF NOT EXISTS images (weights TEXT, content TEXT, vector BLOB, thumbnail BLOB, UNIQUE (weights, content));
"""


class Cache:
    """It shows only the vectors of one `weights`, so that two versions of an encoder are never mixed."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.weights: str = self._one("SELECT weights FROM images ORDER BY rowid DESC LIMIT 1") or ""

    def has(self, content: str) -> bool:
        return bool(self._image("1", content))

    def vector(self, content: str) -> np.ndarray:
        return np.frombuffer(self._image("vector", content), "<f4")

    def thumbnail(self, content: str) -> bytes:
        return bytes(self._image("thumbnail", content))

    def add(self, images: Iterable[tuple[str, np.ndarray, bytes]]) -> None:
        """Contents, vectors and thumbnails. They are on the disk when this returns."""
        rows = ((self.weights, content, vector.astype("<f4").tobytes(), jpeg) for content, vector, jpeg in images)
        self.database.executemany("REPLACE INTO images VALUES (?, ?, ?, ?)", rows)
        self.database.commit()

    def _image(self, column: str, content: str) -> Any:
        return self._one(f"SELECT {column} FROM images WHERE weights = ? AND content = ?", self.weights, content)

    def _one(self, query: str, *values: object) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row and row[0]


@contextmanager
def open_cache(encoder: str) -> Iterator[Cache]:
    path = cache_folder() / "embeddings" / f"{encoder}-{FORMAT}.sqlite"
    with database(path, TABLES) as connection:
        yield Cache(connection)
