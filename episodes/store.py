"""The store: every image of a data set in one memory-mapped array, with its labels and splits."""

import json
import mmap
import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from episodes.duplicates import find_groups, sketch
from episodes.errors import InputError
from episodes.files import digest

FORMAT = 1
SPLITS = ("train", "val", "test")
NO_SPLIT = UNLABELLED = -1
IMAGES_FILE, INDEX_FILE, ABOUT_FILE, NAMES_FILE = "images.u8", "index.npz", "store.json", "files.json"


class DamagedStore(InputError):
    """A store's files are cut short, missing or overwritten."""


@dataclass(frozen=True, eq=False)
class Store:
    folder: Path
    name: str
    images: np.ndarray
    """uint8 `[images, size, size, channels]`, grey or RGB."""
    labels: np.ndarray
    """`[images]`: a place in `class_names`, or `UNLABELLED`."""
    splits: np.ndarray
    """`[images]`: a place in `SPLITS` as the source had it, or `NO_SPLIT`."""
    hashes: np.ndarray
    """int64 `[images]`, of the pixels: how a model recognises the images that it trained on."""
    keys: np.ndarray
    """The same at the data's default size and channels: an order of the images that no model's size changes."""
    class_names: list[str]
    named: bool
    """False if the source had only numbers for its classes, which then mean nothing outside it."""
    skipped: list[str]
    """The files that could not be read, each with the reason."""
    levels: dict[str, list[float]] = field(default_factory=dict)
    """How images of over 8 bits were scaled, if there were any."""
    turns: int = 1
    """4 if the images are followed by their three quarter turns, which share their hashes."""

    @property
    def size(self) -> int:
        return int(self.images.shape[1])

    @property
    def channels(self) -> int:
        return int(self.images.shape[3])

    @property
    def is_small_and_grey(self) -> bool:
        """Like digits and characters, which want other recipes than photos do."""
        return self.channels == 1 and self.size <= 48

    @cached_property
    def canonical_order(self) -> np.ndarray:
        """The rows by class and then by content: the same order, whatever layout the images came in."""
        return np.lexsort((self.splits, self.keys, self.labels))

    @cached_property
    def fingerprint(self) -> str:
        """Depends on the content alone, not on its order or where it came from."""
        columns = (column[self.canonical_order].tobytes() for column in (self.hashes, self.labels, self.splits))
        return digest(*columns, self.class_names)

    @cached_property
    def groups(self) -> np.ndarray:
        """`[images]`: a number that near-duplicates share."""
        with np.load(self.folder / INDEX_FILE) as index:
            sketches = index["sketches"] if "sketches" in index else sketch(self.images)
        order = self.canonical_order  # so that the groups do not depend on the layout
        groups = np.empty(len(order), np.int64)
        groups[order] = find_groups(sketches[order], self.labels[order])
        return groups

    def take(self, rows: np.ndarray) -> np.ndarray:
        """`images[rows]`, and ten times as fast when they are on the disk, as those of a large store are."""
        if isinstance(self.images.base, mmap.mmap) and hasattr(mmap, "MADV_WILLNEED"):
            # Ask for all of them at once. Faults would read them in turn, each with much that lies around it.
            length = self.images.strides[0]
            for start in (rows * length).tolist():
                self.images.base.madvise(
                    mmap.MADV_WILLNEED, start - start % mmap.PAGESIZE, length + start % mmap.PAGESIZE
                )
        return np.asarray(self.images[rows])

    def image_name(self, row: int) -> str:
        return self._files[row] if self._files else f"image {row}"

    @cached_property
    def _files(self) -> list[str]:
        return json.loads((self.folder / NAMES_FILE).read_bytes()) if (self.folder / NAMES_FILE).exists() else []

    @classmethod
    def open(cls, folder: Path) -> "Store":
        try:
            about = json.loads((folder / ABOUT_FILE).read_bytes())
            if about["format"] <= FORMAT:
                with (folder / INDEX_FILE).open("rb") as file, np.load(file) as index:
                    columns = {name: index[name] for name in ("labels", "splits", "hashes", "keys")}
                    if index.zip.testzip():
                        raise ValueError("a wrong checksum")
                shape = (len(columns["labels"]), *about["shape"])
                facts = {name: about[name] for name in ("name", "class_names", "named", "skipped")}
                images = np.memmap(folder / IMAGES_FILE, np.uint8, "r", shape=shape)
                return cls(folder, images=images, **columns, **facts, levels=about.get("levels", {}))
        except (FileNotFoundError, LookupError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise DamagedStore(f"The store {folder} is damaged ({error}); make it again from its images.") from error
        raise InputError(f"The store {folder} was written by a newer tpn; upgrade tpn to read it.")
