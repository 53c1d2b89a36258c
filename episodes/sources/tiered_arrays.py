"""tieredImageNet as Ren et al. unpack it and MetaOptNet ships it: `SPLIT_images.npz`, in OpenCV's BGR order."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from episodes.reading.names import split_code
from episodes.source import Source, split_files
from episodes.sources.tiered_labels import label_files, read_labels

LAYOUT = "*_images.npz with *_labels.pkl"
SUFFIX = "_images.npz"


def files(path: Path) -> list[str]:
    images = split_files(path, "{}" + SUFFIX)
    return [*images.values(), *label_files(images, SUFFIX).values()]


def read(path: Path, files: list[str]) -> Source:
    arrays = split_files(path, "{}" + SUFFIX)
    labels, class_names, splits, named = read_labels(label_files(arrays, SUFFIX))
    images = (image for split, file in arrays.items() for image in _stream(file, (splits == split_code(split)).sum()))
    return Source(images, labels, class_names, splits, size=84, channels=3, named=named)


def _stream(file: str, count: int) -> Iterator[np.ndarray]:
    """One image at a time: the training array is 9.5 GB."""
    with zipfile.ZipFile(file) as archive, archive.open("images.npy") as member:
        np.lib.format.read_magic(member)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype != np.uint8 or fortran_order or (shape[0], *shape[3:]) != (count, 3):
            raise ValueError(f"{Path(file).name} has images of {dtype} {list(shape)} for {count} labels")
        for _ in range(count):
            yield np.frombuffer(member.read(shape[1] * shape[2] * 3), np.uint8).reshape(shape[1:])[..., ::-1]
