"""A store's own folder, read again to change its size or channels."""

from pathlib import Path

from episodes.source import Source
from episodes.store import ABOUT_FILE, IMAGES_FILE, INDEX_FILE, Store

LAYOUT = "a store"


def files(path: Path) -> list[str]:
    parts = [path / name for name in (ABOUT_FILE, INDEX_FILE, IMAGES_FILE)]
    return list(map(str, parts)) if sum(part.is_file() for part in parts) > 1 else []


def read(path: Path, files: list[str]) -> Source:
    store = Store.open(path)
    shape = store.size, store.channels
    return Source(store.images, store.labels, store.class_names, store.splits, *shape, store.named, levels=store.levels)
