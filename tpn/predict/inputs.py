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
CHANNELS = (1, 3, 4)
OVERSHOOT = 0.25  # of the range, which bicubic resizing can leave at either end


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
    names, in_memory = [], dict[str, Item]()
    for index, item in enumerate(_as_several(images, argument)):
        if isinstance(item, str | Path):
            names += pool_files([item], argument)
        else:
            names.append(f"image {index} of {argument}")
            in_memory[names[-1]] = _as_item(item, names[-1])
    return names, in_memory


def _as_several(images: Any, argument: str) -> Iterable[Any]:
    shape = tuple(getattr(images, "shape", ()))
    if len(shape) == 3 and isinstance(images, np.ndarray) and shape[0] == 3 and shape[2] not in CHANNELS:
        raise InputError(
            f"`{argument}` is {list(shape)}, which could be one colour image or three grey ones; "
            "give [height, width, channels], or a list."
        )
    is_one = len(shape) == 2 or (len(shape) == 3 and shape[2] in CHANNELS)
    is_one |= len(shape) == 3 and not isinstance(images, np.ndarray) and shape[0] in CHANNELS
    return [images] if is_one or isinstance(images, str | bytes) or not isinstance(images, Iterable) else images


def _as_item(item: Any, name: str) -> Item:
    if not isinstance(item, Image.Image) and not hasattr(item, "shape"):
        raise InputError(f"The {name} is of type {type(item).__name__}; give a path, a Pillow image or an array.")
    if isinstance(image := as_pixels(item), Image.Image):
        return ImageOps.exif_transpose(image)
    if image.ndim != 3 or image.shape[2] > 4 or image.dtype.kind not in "fiu":
        raise InputError(f"The {name} is {image.dtype} {list(image.shape)}; give pixels [height, width, channels].")
    if image.dtype.kind != "f":
        return image
    if not np.isfinite(image).any():
        raise InputError(f"The {name} has no finite pixel; leave it out.")
    low, high = image.min(), image.max()
    white = 1 if high <= 1 + OVERSHOOT else 255
    if -OVERSHOOT * min(white, high) <= low and high <= (1 + OVERSHOOT) * white:
        return np.asarray(np.rint(image * (255 / white)).clip(0, 255), np.uint8)
    return image
