"""Public data sets by name: getting their files, and checking them against their cards."""

import csv
from collections.abc import Callable
from pathlib import Path

from episodes import layouts
from episodes.cards import Card, Download, all_cards
from episodes.errors import InputError, some_of
from episodes.files import cache_folder, locked, replacing
from episodes.reading.download import DownloadError, download
from episodes.reading.pickles import check_ending, load_pickle
from episodes.reading.tables import read_table
from episodes.source import Source
from episodes.sources import ilsvrc, tiered_png

FROM_ILSVRC = "ilsvrc.csv"  # a label table that points into the user's own copy


def folder_of(card: Card) -> Path:
    return cache_folder() / "downloads" / (card.files_of or card.name)


def is_present(card: Card) -> bool:
    return (folder_of(card) / FROM_ILSVRC).exists() or not _missing(
        all_cards()[card.files_of or card.name].downloads, folder_of(card)
    )


def obtain(card: Card) -> Path:
    """The path to read, downloaded if need be."""
    card, folder = all_cards()[card.files_of or card.name], folder_of(card)
    if (folder / FROM_ILSVRC).exists():
        return folder / FROM_ILSVRC
    with locked(folder, f"downloading {card.title}"):
        if fetched := _fetch(card, card.downloads, folder, "or give `data` the folder of a copy that you have"):
            try:
                if not all(wanted.md5 for wanted in fetched):
                    with layouts.explaining(folder):
                        read(card, folder, folder / "unpacked")
            except InputError:
                for wanted in fetched if fetched == card.downloads else []:  # else the fault may be in the others
                    (folder / wanted.file).unlink()
                raise
    return folder


def read(card: Card, path: Path, scratch: Path) -> Source:
    """The source, if it has the card's classes and count of images."""
    source = layouts.find(path).read(scratch)
    _check(card, len(source.labels), set(source.class_names), f"The data in {folder_of(card)}")
    return source


def use_ilsvrc(card: Card, root: Path) -> None:
    """From now on, the card's name means its images in the user's own ILSVRC-2012 folder."""
    if card.name not in ("miniimagenet", "tieredimagenet"):
        raise InputError(f"{card.title} is not made from ILSVRC-2012; leave out `ilsvrc`.")
    root, folder = root.expanduser().resolve(), folder_of(card)
    images = ilsvrc.synset_root(root, min(card.classes["train"]))
    if images is None:
        raise InputError(
            f"{root} has no folder {min(card.classes['train'])}; give `ilsvrc` the folder of training synsets."
        )
    with locked(folder, f"downloading {card.title}"):
        if card.ilsvrc_lists:
            lists = folder / "lists" if _missing(card.ilsvrc_lists, root) else root
            _fetch(card, card.ilsvrc_lists, lists, f"or in {root}")
            rows = ilsvrc.listed(lists, images)
        else:
            rows = [
                (file, name, split)
                for split, names in card.classes.items()
                for name in names
                for file in ilsvrc.ranked(images / name)
            ]
        _check(card, len(rows), {name for _, name, _ in rows}, str(root))
        with replacing(folder / FROM_ILSVRC) as path, path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("path", "label", "split"), *rows])


def _check(card: Card, images: int, class_names: set[str], what: str) -> None:
    if odd := sorted(class_names ^ card.class_names):
        raise InputError(
            f"{what} differs from {card.title} in the classes {some_of(odd)}; replace it with a whole copy."
        )
    if images != (expected := sum(card.images.values())):
        raise InputError(f"{what} has {images} of {card.title}'s {expected} images; replace it with a whole copy.")


def _checker(file: str) -> Callable[[Path], object]:
    """Return what tells a whole download. The largest are gone through only once, when their store is built."""
    return read_table if file.endswith(".csv") else check_ending if file.endswith(tiered_png.SUFFIX) else load_pickle


def _missing(downloads: list[Download], folder: Path) -> list[Download]:
    return [wanted for wanted in downloads if not (folder / wanted.file).is_file()]


def _fetch(card: Card, downloads: list[Download], folder: Path, alternative: str) -> list[Download]:
    """Returns those that were not there before."""
    missing = _missing(downloads, folder)
    for wanted in missing:
        folder.mkdir(exist_ok=True)
        try:
            download(wanted, folder, _checker(wanted.file))
        except DownloadError as error:
            names = ", ".join(wanted.file for wanted in _missing(downloads, folder))
            raise InputError(
                f"{card.title} could not be downloaded ({error}); put {names} in {folder}, {alternative}."
            ) from error
    return missing
