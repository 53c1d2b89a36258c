"""Features that were made elsewhere: `features` `[images, dim]` and `labels` in an `.npz` file, as for plain arrays."""

import zipfile
from pathlib import Path

import numpy as np

from episodes.errors import InputError
from episodes.reading.decode import pixel_hashes
from episodes.sources.arrays import load_arrays, read_labels
from episodes.store import Store


def is_feature_file(data: str) -> bool:
    if not zipfile.is_zipfile(path := Path(data).expanduser()):
        return False
    with zipfile.ZipFile(path) as archive:
        return "features.npy" in archive.namelist() and "images.npy" not in archive.namelist()


def open_features(data: str) -> tuple[Store, np.ndarray]:
    """Return a store with no pixels, to split and to draw episodes from, and the float32 features of its rows."""
    arrays = load_arrays(path := Path(data).expanduser(), "features")
    given = arrays["features"]
    if given.ndim != 2 or not given.size or given.dtype.kind not in "fiub" or not np.isfinite(given).all():
        raise InputError(
            f"The features in {path} are {given.dtype} {list(given.shape)}; save finite numbers [images, dim]."
        )
    features = np.ascontiguousarray(given, np.float32)
    labels, class_names, splits, named = read_labels(path, arrays, len(features))
    hashes, pixels = pixel_hashes(features), np.empty((len(features), 0, 0, 0), np.uint8)
    return Store(path, path.stem, pixels, labels, splits, hashes, hashes, class_names, named, []), features
