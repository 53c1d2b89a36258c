"""Each image's vector and thumbnail, kept by the image's content, in one database for each encoder."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from episodes.files import cache_folder, database

FORMAT = 2
MOST_BYTES = 2**34  # in all the databases: enough for the largest collection that can be labelled
SCHEMA = """
CREATE TABLE IF NOT EXISTS images (weights TEXT, content TEXT, vector BLOB, thumbnail BLOB, UNIQUE (weights, content))
"""


class Cache:
    """Reads and writes the vectors of one `fingerprint`, so that versions never mix. At first that is the latest."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.fingerprint: str = self._one("SELECT weights FROM images ORDER BY rowid DESC LIMIT 1") or ""

    def has(self, key: str) -> bool:
        return bool(self._image("1", key))

    def vectors(self, keys: list[str]) -> np.ndarray:
        """Return `[keys, dim]`."""
        vectors = np.empty((len(keys), len(self._image("vector", keys[0])) // 4 if keys else 0), np.float32)
        for index, key in enumerate(keys):
            vectors[index] = np.frombuffer(self._image("vector", key), "<f4")
        return vectors

    def thumbnail(self, key: str) -> bytes:
        return bytes(self._image("thumbnail", key))

    def add(self, images: Iterable[tuple[str, np.ndarray, bytes]]) -> None:
        """Keep keys with their vectors and thumbnails. They are on the disk when this returns."""
        rows = ((self.fingerprint, key, vector.astype("<f4").tobytes(), jpeg) for key, vector, jpeg in images)
        with self.connection:
            self.connection.executemany("REPLACE INTO images VALUES (?, ?, ?, ?)", rows)

    def _image(self, column: str, key: str) -> Any:
        return self._one(f"SELECT {column} FROM images WHERE weights = ? AND content = ?", self.fingerprint, key)

    def _one(self, query: str, *values: object) -> Any:
        row = self.connection.execute(query, values).fetchone()
        return row and row[0]


@contextmanager
def open_cache(name: str | None) -> Iterator[Cache]:
    """Open the cache of an encoder, or with no name one that is kept in memory. Closing it keeps all within bounds."""
    if name is None:
        with closing(sqlite3.connect(":memory:")) as connection:
            yield Cache(connection.executescript(SCHEMA).connection)
        return
    path = cache_folder() / "embeddings" / f"{name}-{FORMAT}.sqlite"
    with database(path, SCHEMA) as connection:
        os.utime(path)
        yield Cache(connection)
        _prune(path, connection)


def _prune(path: Path, connection: sqlite3.Connection) -> None:
    """Remove the databases and converted encoders used longest ago, and then the oldest rows of this one."""
    pages, free, size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    room = MOST_BYTES - path.stat().st_size
    with suppress(FileNotFoundError, PermissionError):  # Another process has removed one, or is using it.
        for other in sorted(
            {*path.parent.glob("*.sqlite"), *path.parent.glob("*.bin")} - {path}, key=os.path.getmtime, reverse=True
        ):
            if (room := room - other.stat().st_size) < 0:
                other.unlink()
    if (excess := 1 - MOST_BYTES / ((pages - free) * size)) > 0:
        (rows,) = connection.execute("SELECT COUNT(*) FROM images").fetchone()
        oldest = "SELECT rowid FROM images ORDER BY rowid LIMIT ?"
        connection.execute(f"DELETE FROM images WHERE rowid IN ({oldest})", [int(rows * excess) + 1])
