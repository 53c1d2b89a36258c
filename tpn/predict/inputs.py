"""Images as a program hands them over."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from episodes.datasets import as_pixels
from episodes.errors import InputError
from episodes.reading.decode import Item
from tpn.predict.collection import pool_files

Images = str | Path | Image.Image | np.ndarray | Iterable[Any]
"""A folder, a file or a Pillow image, or a list or batch of those, of arrays `[height, width]` or
`[height, width, channels]`, or of tensors `[channels, height, width]`. Floats run to 1 or to 255."""


def image_files(*paths: str | Path) -> list[str]:
    """Return the images that folders hold or files are, in the order in which `tpn.embed` and `predict` take them.

    Args:
        paths: Folders, which are searched to any depth, and files.

    Example:
        >>> dict(zip(tpn.image_files("photos/"), classifier.predict("photos/")))
    """
    return named_images(paths, "paths")[0]


def named_images(images: Images, argument: str) -> tuple[list[str], dict[str, Item]]:
    """Return a name for each image, which for a file is its path, and those that are in memory by name."""
    shape = getattr(images, "shape", ())
    is_one = len(shape) == 2 or (len(shape) == 3 and shape[2 if isinstance(images, np.ndarray) else 0] in (1, 3, 4))
    items: Any = [images] if isinstance(images, str | Path | Image.Image) or is_one else images
    names, in_memory = [], dict[str, Item]()
    for index, item in enumerate(items):
        if isinstance(item, str | Path):
            names += pool_files([item], argument)
        else:
            names.append(f"image {index} of {argument}")
            in_memory[names[-1]] = _as_item(as_pixels(item), names[-1])
    return names, in_memory


def _as_item(image: Image.Image | np.ndarray, name: str) -> Item:
    if isinstance(image, Image.Image):
        return ImageOps.exif_transpose(image)
    if image.ndim != 3 or image.shape[2] > 4 or image.dtype.kind not in "fiu":
        raise InputError(f"The {name} is {image.dtype} {list(image.shape)}; give pixels [height, width, channels].")
    if image.dtype.kind == "f" and image.min() >= 0 and image.max() <= 255:
        return np.asarray(np.rint(image * (255 if image.max() <= 1 else 1)), np.uint8)
    return image
