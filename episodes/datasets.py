"""To and from PyTorch data sets, learn2learn's among them."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset

from episodes.build import build_store
from episodes.errors import InputError
from episodes.reading.decode import MOST_MEASURED, measure_levels, needs_levels
from episodes.reading.images import GREY_MODES
from episodes.reading.names import split_code
from episodes.source import Source, number_classes, split_codes
from episodes.store import NO_SPLIT, UNLABELLED, Store


class StoreDataset(Dataset[tuple[torch.Tensor, int]]):
    """Pairs of an image, float `[channels, size, size]` in 0..255, and its label. By default, all labelled rows."""

    def __init__(self, store: Store, rows: np.ndarray | None = None) -> None:
        self.store, self.rows = store, np.flatnonzero(store.labels != UNLABELLED) if rows is None else rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        row = self.rows[index]
        return torch.from_numpy(np.array(self.store.images[row], np.float32)).permute(2, 0, 1), int(
            self.store.labels[row]
        )

    @property
    def labels_to_indices(self) -> dict[int, list[int]]:
        """Give this to learn2learn's `MetaDataset`, which otherwise reads every image to find its label."""
        indices = defaultdict(list)
        for index, label in enumerate(self.store.labels[self.rows].tolist()):
            indices[label].append(index)
        return dict(indices)


def save_store(data: Any, folder: str | Path, size: int | None = None, shared_labels: bool | None = None) -> Store:
    """Make `folder` a store, which `--data` then takes, from a data set of (image, label) or a dict of them by split.

    An image is a Pillow image, an array `[height, width, channels]` or a tensor `[channels, height, width]`; floats run
    to 1 or to 255. Labels are named by the data set's `classes`, if it has them. Otherwise `shared_labels` must say
    whether a number is the same class in every split; in learn2learn's it is not. Each item is read twice.
    """
    folder = Path(folder).expanduser()
    if folder.exists():
        raise InputError(f"{folder} exists already; name a new folder for the store.")
    parts = data if isinstance(data, dict) else {"": data}
    if unknown := [split for split in parts if split and split_code(split) == NO_SPLIT]:
        raise InputError(f"There is no split {unknown[0]}; use train, val or test.")
    names, sides, deep, grey, brightest, named = [], [], [], True, 0.0, True
    for split, part in parts.items():
        classes = getattr(part, "classes", None)
        for index in range(len(part)):
            item, label = part[index][:2]
            image, named = as_pixels(item), named and (classes is not None or isinstance(label, str))
            if not named and len(parts) > 1 and shared_labels is None:
                raise InputError("Label 0 may be another class in each split; give shared_labels=True or False.")
            names.append(_class_name(label, classes, "" if shared_labels else split))
            if isinstance(image, Image.Image):
                sides.append(min(image.size))
                grey &= image.mode in GREY_MODES
                deep += [(part, index)] * needs_levels(image)
            else:
                sides.append(min(image.shape[:2]))
                grey &= image.shape[2] < 3
                brightest = max(brightest, _brightest(image))
    if not names:
        raise InputError("The data set is empty; give one with images.")
    scale = 255 if brightest <= 1.001 else 1
    images = (as_pixels(part[index][0]) for part in parts.values() for index in range(len(part)))
    source = Source(
        (image if isinstance(image, Image.Image) else np.rint(image * scale).astype(np.uint8) for image in images),
        *number_classes(names),
        split_codes({split: len(part) for split, part in parts.items()}),
        int(np.median(sides)),
        1 if grey else 3,
        named,
        levels=measure_levels([part[index][0] for part, index in deep[:: 1 + len(deep) // MOST_MEASURED]]),
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    build_store(source, folder.name, size or source.default_shape[0], source.channels, folder)
    return Store.open(folder)


def _class_name(label: Any, classes: Any, prefix: str) -> str:
    if isinstance(label, str):
        return label
    if int(label) == UNLABELLED:
        return ""
    return f"{prefix} {int(label)}".strip() if classes is None else str(classes[int(label)])


def as_pixels(item: Any) -> Image.Image | np.ndarray:
    if isinstance(item, Image.Image):
        return item
    if not torch.is_tensor(item):
        return np.atleast_3d(item)
    pixels = item.numpy(force=True)
    return pixels.transpose(1, 2, 0) if pixels.ndim == 3 and len(pixels) <= 4 else np.atleast_3d(pixels)


def _brightest(pixels: np.ndarray) -> float:
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not -0.001 <= low <= high <= 255.001:
        raise InputError(
            f"An image of shape {list(pixels.shape)} runs from {low:g} to {high:g}; "
            "give the data set no transform, so that it yields plain pixels."
        )
    return high
