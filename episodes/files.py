"""Where things are kept, and how they are written."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from episodes.errors import InputError

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("TPN_CACHE") or platformdirs.user_cache_dir("tpn")).expanduser()


def shipped_folder(package: Path, name: str) -> Path:
    """A folder of YAML files: inside `package` in a wheel, beside it in a clone."""
    return package / name if (package / name).is_dir() else package.parent / name


def digest(*parts: object) -> str:
    """A short name for `parts`, which are bytes or have a faithful `repr`."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part if isinstance(part, bytes) else ascii(part).encode())
    return state.hexdigest()[:16]


def file_stamp(file: str) -> str:
    """Changes when the file does."""
    stat = os.stat(file)
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


@contextmanager
def locked(folder: Path, doing: str) -> Iterator[None]:
    """Make `folder`, and have it to this process alone."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=2)
    except Timeout:
        log.info("Waiting for another process, which is %s.", doing)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def database(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """Open a database of the cache. A damaged one is started again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            connection.executescript(schema)
    except sqlite3.DatabaseError as error:
        _remove_if_damaged(path, error)
    try:
        with closing(sqlite3.connect(path, timeout=600)) as connection, connection:
            connection.executescript(schema)
            yield connection
    except sqlite3.DatabaseError as error:
        _remove_if_damaged(path, error)
        raise InputError(f"The cache {path} was damaged and has been cleared; run this again.") from error


def _remove_if_damaged(path: Path, error: sqlite3.DatabaseError) -> None:
    if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        raise InputError(f"The cache {path} failed ({error}); make room, or set TPN_CACHE to another disk.") from error
    path.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of `path` whole, or not at all."""
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        flush_to_disk(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
