"""What a reader hands over to have a store built, and the steps that readers share."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from episodes.errors import InputError
from episodes.reading.decode import Item, measure_levels
from episodes.reading.depth import Levels
from episodes.reading.images import header
from episodes.reading.names import SPLIT_NAMES, split_code
from episodes.store import SPLITS, UNLABELLED

LARGEST_DEFAULT_SIZE = 84
SIZE_SAMPLE = 64


@dataclass(frozen=True, eq=False)
class Source:
    images: Iterable[Item]
    """Gone through once, so a generator can hold one input file at a time."""
    labels: np.ndarray
    class_names: list[str]
    splits: np.ndarray | int
    """For each image, or one for all."""
    size: int
    """The usual length of an image's shorter side."""
    channels: int
    named: bool = True
    invert: bool = False
    levels: Levels = field(default_factory=dict)
    """How images of over 8 bits are scaled."""
    independent: bool = False
    """Whether the images are known to hold no near-duplicates, however alike they look."""

    @property
    def default_shape(self) -> tuple[int, int]:
        """The store's size and channels, unless others are asked for."""
        return min(self.size, LARGEST_DEFAULT_SIZE), self.channels


def number_classes(names: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """From each image's class name, empty or -1 if it has none, to labels and their names."""
    names = list(names)
    # macOS spells accents in file names with combining marks.
    spelling = {name: "" if name in ("-1", "-1.0") else unicodedata.normalize("NFC", name) for name in set(names)}
    class_names = sorted(set(spelling.values()) - {""})
    numbers = {name: number for number, name in enumerate(class_names)} | {"": UNLABELLED}
    return np.array([numbers[spelling[name]] for name in names], np.int64), class_names


def from_files(files: list[str], names: Iterable[str], splits: np.ndarray | int) -> Source:
    """Image files with their classes' names."""
    shape = usual_shape(files[:: max(1, len(files) // SIZE_SAMPLE)], files)
    return Source(files, *number_classes(names), splits, *shape, levels=measure_levels(files))


def usual_shape(sample: Iterable[str | bytes], everything: Iterable[str | bytes]) -> tuple[int, int]:
    """The sample's median size, and one channel only if everything is grey."""
    sides = [found[0] for found in map(header, sample) if found] or [LARGEST_DEFAULT_SIZE]
    return int(np.median(sides)), 1 if all(found[1] for found in map(header, everything) if found) else 3


def from_arrays(parts: Mapping[str, tuple[np.ndarray, Sequence[str]]], named: bool = True) -> Source:
    """By split, uint8 `[images, height, width, channels]` and their classes' names."""
    for split, (images, names) in parts.items():
        if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] not in (1, 3) or len(images) != len(names):
            raise ValueError(f"{split} has {len(names)} labels and images of {images.dtype} {list(images.shape)}")
    return Source(
        chain.from_iterable(images for images, _ in parts.values()),
        *number_classes(name for _, names in parts.values() for name in names),
        split_codes({split: len(names) for split, (_, names) in parts.items()}),
        min(images.shape[1:3]),
        images.shape[3],
        named,
    )


def split_codes(counts: dict[str, int]) -> np.ndarray:
    return np.repeat([split_code(split) for split in counts], list(counts.values()))


def split_files(folder: Path, pattern: str) -> dict[str, str]:
    """By split, the files that `pattern` names, with `{}` for the split. One file for each."""
    found = {
        code: folder / pattern.format(name)
        for name, code in SPLIT_NAMES.items()
        if (folder / pattern.format(name)).is_file()
    }
    return {SPLITS[code]: str(found[code]) for code in sorted(found)}


def require(*paths: Path) -> None:
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is missing; put it beside the data set's other files.")


def text(name: Any) -> str:
    return name.decode() if isinstance(name, bytes) else str(name)
