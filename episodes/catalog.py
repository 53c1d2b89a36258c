"""From a data set's name or path to its store, through the cache."""

import json
import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from episodes import layouts, public
from episodes.build import build_store
from episodes.cards import all_cards, card_named
from episodes.errors import InputError
from episodes.files import cache_folder, digest, file_stamp, locked
from episodes.layouts import Found
from episodes.reading.decode import describe_failures
from episodes.reading.depth import Levels
from episodes.reading.images import is_heic, own_pixel_limit, reads_heic
from episodes.reading.walk import image_files
from episodes.source import LARGEST_DEFAULT_SIZE, from_files
from episodes.sources import digits, glyphs, stored
from episodes.store import ABOUT_FILE, NO_SPLIT, DamagedStore, Store

log = logging.getLogger(__name__)

EMBEDDED = {"glyphs": glyphs, "digits": digits}


def absolute(data: str) -> str:
    """`data` in a form that means the same from any folder. A path that exists wins over a name."""
    path = Path(data).expanduser()
    if not path.exists():
        if card := card_named(data):
            return card.name
        if data in EMBEDDED:
            return data
    return str(path.resolve())


def open_store(
    data: str | Path,
    size: int | None = None,
    channels: int | None = None,
    smallest: int = 1,
    label_column: str | None = None,
    levels: Levels | None = None,
    largest: int = LARGEST_DEFAULT_SIZE,
) -> Store:
    """Return the store of `data`, a name or a path. It is built on first use, and again when the files change.

    Args:
        size: The images' side. By default their own, from `smallest` up to `largest`.
        channels: 1 or 3. By default 1 only if all the images are grey.
        label_column: The column of a label table to use, where that is in doubt.
        levels: A model's scale for images of over 8 bits, in place of the data's own.

    Example:
        >>> open_store("digits").images.shape
        (1797, 8, 8, 1)
    """
    data = absolute(str(data))
    cached = partial(_cached, data, size=size, channels=channels, sizes=(smallest, largest), levels=levels or {})
    if Path(data).is_absolute() and stored.files(Path(data)):
        store = Store.open(Path(data))
        if (size or max(store.size, smallest), channels or store.channels) == (store.size, store.channels):
            return store
    if data in EMBEDDED:
        return cached(Found([], lambda _: EMBEDDED[data].read(), digest(EMBEDDED[data].version())))
    if card := all_cards().get(data):
        path = public.obtain(card)
        # A table into ILSVRC-2012 stands for its images: looking at each would take many seconds.
        files = [str(path)] if path.is_file() else layouts.find(path).files
        return cached(Found(files, partial(public.read, card, path)))
    return cached(layouts.find(_existing(data), label_column))


def open_unlabelled(data: str, like: Store) -> Store:
    """Return every image below a folder, or in a file of any layout, as the images of `like` are stored."""
    path = _existing(data)
    if not path.is_dir():
        return open_store(data, like.size, like.channels, levels=like.levels)
    if not (files := list(image_files(path))):
        raise InputError(f"{path} holds no images; give `unlabelled` a folder that does.")
    found = Found(files, lambda _: from_files(files, [""] * len(files), NO_SPLIT), digest(layouts.RULES))
    return _cached(f"{path} unlabelled", found, like.size, like.channels, (1, like.size), like.levels)


def _existing(data: str) -> Path:
    path = Path(data).expanduser().resolve()
    if not path.exists():
        raise InputError(
            f"There is nothing at {path}; give a path that exists, or one of {', '.join([*EMBEDDED, *all_cards()])}."
        )
    return path


def _cached(
    data: str, found: Found, size: int | None, channels: int | None, sizes: tuple[int, int], levels: Levels
) -> Store:
    name, state = Path(data).stem, _state(found.files)
    home, stem = cache_folder() / "stores" / f"{name[:40]}-{digest(data)}", state + found.reading
    with locked(home, f"preparing {name}"), layouts.explaining(data), own_pixel_limit():
        read = cache(lambda: found.read(home / ".unpacked"))
        _remove(home, lambda name: name.startswith("."))  # what a killed preparation left
        try:
            if earlier := next(filter(None, map(_if_whole, home.glob(f"{stem}-*x?"))), None):
                about, own_levels = json.loads((earlier.folder / ABOUT_FILE).read_bytes()), earlier.levels
                own_size, own_channels = about.get("own_size", about["default_shape"][0]), about["default_shape"][1]
            else:
                own_size, own_channels, own_levels = read().size, read().channels, read().levels
            size, channels = size or min(max(own_size, sizes[0]), sizes[1]), channels or own_channels
            levels = {kind: levels.get(kind, own) for kind, own in own_levels.items()}
            folder = home / (f"{stem}-{size}x{channels}" + f"-{digest(levels)}" * (levels != own_levels))
            if not (store := earlier if earlier and earlier.folder == folder else _if_whole(folder)):
                build_store(replace(read(), levels=levels), name, size, channels, folder)
                store = Store.open(folder)
        finally:
            shutil.rmtree(home / ".unpacked", ignore_errors=True)
        _remove(home, lambda name: not name.startswith(state))  # of other files; only now that there is a new one
    if store.skipped:
        log.warning("Could not read %s.", describe_failures(store.skipped))
    return store


def _if_whole(folder: Path) -> Store | None:
    """Open a store of the cache. A damaged one is removed, to be built again."""
    try:
        return Store.open(folder)
    except DamagedStore:
        if folder.exists():
            log.info("The cached store %s is damaged, so it is built again.", folder)
        shutil.rmtree(folder, ignore_errors=True)
        return None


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
