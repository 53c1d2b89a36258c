"""Omniglot as published: `images_background/ALPHABET/characterNN/*.png` and the same under `images_evaluation`."""

from pathlib import Path

from episodes.reading.walk import image_files
from episodes.source import Source, number_classes
from episodes.store import NO_SPLIT

LAYOUT = "Omniglot's images_background/"
PARTS = ("images_background", "images_evaluation")


def files(path: Path) -> list[str]:
    folders = [path] if path.name in PARTS else [path / part for part in PARTS if (path / part).is_dir()]
    return [file for folder in folders for file in image_files(folder)]


def read(path: Path, files: list[str]) -> Source:
    """As the benchmark has it: 28 px, white on black, and split by the card, not by the two folders."""
    names = ("/".join(Path(file).parts[-3:-1]) for file in files)
    return Source(files, *number_classes(names), NO_SPLIT, size=28, channels=1, invert=True)
