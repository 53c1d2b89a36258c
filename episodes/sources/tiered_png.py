"""tieredImageNet as Ren et al. and learn2learn keep it: `SPLIT_images_png.pkl`, a list of PNG files' bytes."""

from collections.abc import Iterator
from pathlib import Path

from episodes.reading.names import split_code
from episodes.reading.pickles import stream_pngs
from episodes.source import Source, split_files
from episodes.sources.tiered_labels import label_files, read_labels

LAYOUT = "*_images_png.pkl with *_labels.pkl"
SUFFIX = "_images_png.pkl"


def files(path: Path) -> list[str]:
    return [*_image_files(path).values(), *label_files(_image_files(path), SUFFIX).values()]


def read(path: Path, files: list[str]) -> Source:
    labels, class_names, splits, named = read_labels(label_files(_image_files(path), SUFFIX))
    images = (
        png for split, file in _image_files(path).items() for png in _pngs(file, (splits == split_code(split)).sum())
    )
    return Source(images, labels, class_names, splits, size=84, channels=3, named=named)


def _image_files(path: Path) -> dict[str, str]:
    return split_files(path, "{}" + SUFFIX) or split_files(path, "tiered-imagenet-{}" + SUFFIX)  # as Zenodo names them


def _pngs(file: str, count: int) -> Iterator[bytes]:
    found = 0
    for png in stream_pngs(file):
        found += 1
        yield png
    if found != count:
        raise ValueError(f"{Path(file).name} has {found} images for {count} labels")
