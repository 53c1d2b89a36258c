"""Plain arrays: `images` and `labels`, and optionally `class_names` and `split`, in one `.npz` file."""

import logging
import zipfile
import zlib
from pathlib import Path

import numpy as np

from episodes.errors import InputError, some_of
from episodes.reading.labels import MISSING
from episodes.reading.names import split_code
from episodes.reading.walk import image_files
from episodes.source import Source, number_classes
from episodes.store import NO_SPLIT, UNLABELLED

log = logging.getLogger(__name__)

LAYOUT = "an .npz file of images and labels"


def files(path: Path) -> list[str]:
    """Return the file itself, or the only one in a folder that holds no images."""
    found = list(path.glob("[!.]*.npz")) if path.is_dir() else [path] if path.suffix.lower() == ".npz" else []
    return [str(found[0])] if len(found) == 1 and not (path.is_dir() and any(image_files(path))) else []


def read(path: Path, files: list[str]) -> Source:
    path = Path(files[0])
    arrays = load_arrays(path, "images")
    images = arrays["images"][..., None] if arrays["images"].ndim == 3 else arrays["images"]
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] > 4 or not images.size:
        raise InputError(
            f"The images in {path} are {images.dtype} {list(arrays['images'].shape)}; "
            "save them as uint8 [images, height, width] or [images, height, width, channels]."
        )
    shape = min(images.shape[1:3]), 1 if images.shape[3] < 3 else 3
    labels, class_names, splits, named = read_labels(path, arrays, len(images))
    return Source(images, labels, class_names, splits, *shape, named)


def read_labels(
    path: Path, arrays: dict[str, np.ndarray], count: int
) -> tuple[np.ndarray, list[str], np.ndarray, bool]:
    """Return the labels, the classes' names, the splits, and whether the names mean anything."""
    if "labels" not in arrays:
        log.info("%s has no array named 'labels', so all its images are unlabelled.", path)
    labels = arrays.get("labels", np.full(count, UNLABELLED))
    for key in ("labels", "split"):
        if key in arrays and arrays[key].shape not in ((count,), (count, 1)):
            raise InputError(f"{path} has {count} images but '{key}' of shape {arrays[key].shape}; give one each.")
    splits = _splits(path, arrays["split"].ravel()) if "split" in arrays else np.full(count, NO_SPLIT)
    named = "class_names" in arrays or labels.dtype.kind in "SU"
    return *_classes(path, labels.ravel(), arrays.get("class_names")), splits, named


def load_arrays(path: Path, main: str) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if main not in archive and "features" in archive:
                raise InputError(f"{path} holds features, which only tpn-eval takes; give images.")
            if main not in archive:
                raise InputError(
                    f"{path} holds {some_of(archive.files)}, but needs arrays named '{main}' and 'labels'."
                )
            return {key: archive[key] for key in (main, "labels", "class_names", "split") if key in archive}
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}); save plain arrays in it with numpy.savez.") from error


def _classes(path: Path, labels: np.ndarray, names: np.ndarray | None) -> tuple[np.ndarray, list[str]]:
    """Labels from 0 up, or `UNLABELLED`, and their names."""
    if labels.dtype.kind in "SU":
        return number_classes("" if name in MISSING else name for name in _text(labels).tolist())
    labels = np.nan_to_num(labels, nan=UNLABELLED)
    if (labels < UNLABELLED).any() or not (labels == labels.round()).all():
        raise InputError(
            f"The labels in {path} must be names or whole numbers from 0, with -1 for an unlabelled image."
        )
    labels = labels.astype(np.int64)
    known = labels != UNLABELLED
    values = np.unique(labels[known])
    class_names = values.astype(str)
    if names is not None:
        if labels.max() >= names.size:
            raise InputError(
                f"{path} has the label {labels.max()} but only {names.size} class_names; labels start at 0."
            )
        class_names = _text(names.ravel())[values]
        if len(set(class_names)) < len(class_names):
            raise InputError(f"{path} gives two classes the same name; make its class_names distinct.")
    return np.where(known, np.searchsorted(values, labels), UNLABELLED), class_names.tolist()


def _splits(path: Path, split: np.ndarray) -> np.ndarray:
    names, indices = np.unique(_text(split), return_inverse=True)
    if unknown := [repr(name) for name in names.tolist() if split_code(name) == NO_SPLIT]:
        raise InputError(f"'split' in {path} holds {some_of(unknown)}; use train, val or test.")
    return np.array([split_code(name) for name in names])[indices]


def _text(values: np.ndarray) -> np.ndarray:
    return np.strings.decode(values, "utf-8") if values.dtype.kind == "S" else values.astype(str)
