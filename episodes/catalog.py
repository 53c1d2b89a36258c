"""From a data set's name or path to its store, through the cache."""

import json
import logging
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from episodes import layouts, public
from episodes.build import build_store
from episodes.cards import all_cards, card_named
from episodes.errors import InputError, some_of
from episodes.files import cache_folder, digest, file_stamp, locked
from episodes.reading.decode import is_heic, own_pixel_limit, reads_heic
from episodes.source import Source, from_files, image_files
from episodes.sources import digits, glyphs, stored
from episodes.store import ABOUT_FILE, NO_SPLIT, Store

log = logging.getLogger(__name__)

EMBEDDED = {"glyphs": glyphs, "digits": digits}

Read = Callable[[Path], Source]
"""Reads the data, given a scratch folder that it may make."""


def absolute(data: str) -> str:
    """`data` in a form that means the same from any folder. A path that exists wins over a name."""
    path = Path(data).expanduser()
    if not path.exists():
        if card := card_named(data):
            return card.name
        if data in EMBEDDED:
            return data
    return str(path.resolve())


def open_store(data: str, size: int | None = None, channels: int | None = None, smallest: int = 1) -> Store:
    """The store of `data`, a name or a path. It is built on first use, and again when the files change.

    By default images keep their own size, from `smallest` up to 84 px, and are grey only if all of them are.
    """
    data = absolute(data)
    if Path(data).is_absolute() and stored.files(Path(data)):
        with layouts.explaining(data):
            store = Store.open(Path(data))
        if (size or max(store.size, smallest), channels or store.channels) == (store.size, store.channels):
            return store
    if data in EMBEDDED:
        return _cached(
            data, digest(EMBEDDED[data].version()), lambda _: EMBEDDED[data].read(), size, channels, smallest
        )
    if card := all_cards().get(data):
        path = public.obtain(card)
        # A table into ILSVRC-2012 stands for its images: looking at each would take many seconds.
        files = [str(path)] if path.is_file() else layouts.find(path).files
        return _cached(data, _state(files), partial(public.read, card, path), size, channels, smallest)
    found = layouts.find(_existing(data))
    return _cached(data, _state(found.files), found.read, size, channels, smallest)


def open_unlabelled(data: str, size: int, channels: int) -> Store:
    """Every image below a folder, or in a file of any layout, for use without its labels."""
    path = _existing(data)
    if not path.is_dir():
        return open_store(data, size, channels)
    if not (files := list(image_files(path))):
        raise InputError(f"{path} holds no images; give `unlabelled` a folder that does.")
    return _cached(
        f"{path} unlabelled", _state(files), lambda _: from_files(files, [""] * len(files), NO_SPLIT), size, channels
    )


def _existing(data: str) -> Path:
    path = Path(data).expanduser().resolve()
    if not path.exists():
        raise InputError(
            f"There is nothing at {path}; give a path that exists, or one of {', '.join([*EMBEDDED, *all_cards()])}."
        )
    return path


def _cached(data: str, state: str, read: Read, size: int | None, channels: int | None, smallest: int = 1) -> Store:
    name = Path(data).stem
    home = cache_folder() / "stores" / f"{name[:40]}-{digest(data)}"
    with locked(home, f"preparing {name}"), layouts.explaining(data), own_pixel_limit():
        scratch, source = home / ".unpacked", None
        _remove(home, lambda name: name.startswith("."))  # what a killed preparation left
        try:
            if earlier := next(home.glob(f"{state}-*/{ABOUT_FILE}"), None):
                own_size, own_channels = json.loads(earlier.read_bytes())["default_shape"]
            else:
                source = read(scratch)
                own_size, own_channels = source.default_shape
            size, channels = size or max(own_size, smallest), channels or own_channels
            folder = home / f"{state}-{size}x{channels}"
            if not (folder / ABOUT_FILE).exists():
                shutil.rmtree(folder, ignore_errors=True)  # Windows keeps the part of a removed store that was in use
                build_store(source or read(scratch), name, size, channels, folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        _remove(home, lambda name: not name.startswith(state))  # of other files; only now that there is a new one
        store = Store.open(folder)
    if store.skipped:
        log.warning("Left out %d unreadable files: %s.", len(store.skipped), some_of(store.skipped))
    return store


def _remove(home: Path, unwanted: Callable[[str], bool]) -> None:
    for folder in home.iterdir():
        if folder.is_dir() and unwanted(folder.name):
            shutil.rmtree(folder, ignore_errors=True)


def _state(files: list[str]) -> str:
    """Changes when any of the files does, or when HEIC files among them become readable."""
    stamps = [f"HEIC {reads_heic()}"] if any(map(is_heic, files)) else []
    for file in files:
        try:
            stamps.append(f"{file} {file_stamp(file)}")
        except OSError:  # missing, which decoding reports
            stamps.append(file)
    return digest(os.fsencode("\n".join(stamps)))
