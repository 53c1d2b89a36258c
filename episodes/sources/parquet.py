"""Hugging Face's layout: `SPLIT-*.parquet` with the columns `image` and `label`, as in `timm/mini-imagenet`."""

import importlib.util
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from episodes.cards import all_cards
from episodes.errors import InputError
from episodes.source import SIZE_SAMPLE, Source, image_files, is_litter, number_classes, split_code, usual_shape

LAYOUT = "*.parquet with image and label"


def files(path: Path) -> list[str]:
    """None beside loose images or class folders, where a parquet file is a table of something else."""
    found = [str(file) for file in sorted(path.glob("*.parquet")) if not is_litter(file.name)]
    return found if found and not any(image_files(path)) else []


def read(path: Path, files: list[str]) -> Source:
    if not importlib.util.find_spec("pyarrow"):
        raise InputError(f"Reading the parquet files in {path} needs 'pip install pyarrow'.")
    import pyarrow.parquet as pq

    about = json.loads((pq.read_schema(files[0]).metadata or {}).get(b"huggingface", "{}"))
    class_names = about.get("info", {}).get("features", {}).get("label", {}).get("names")
    if set(class_names or ()) == all_cards()["miniimagenet"].class_names:
        # Its train and validation parts are the benchmark's 60,000 images. Its test part is other images.
        files = [file for file in files if _split(file) != split_code("test")]
    columns = [pq.read_table(file, columns=["label"])["label"].to_pylist() for file in files]
    values = [None if label == -1 else label for column in columns for label in column]
    names = ("" if label is None else class_names[label] if class_names else str(label) for label in values)
    splits = np.repeat([_split(file) for file in files], [len(column) for column in columns])
    shape = usual_shape(islice(_images(files), SIZE_SAMPLE), _images(files))
    named = bool(class_names) or any(isinstance(label, str) for label in values)
    return Source(_images(files), *number_classes(names), splits, *shape, named)


def _split(file: str) -> int:
    return split_code(Path(file).stem.partition("-")[0])


def _images(files: list[str]) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    for file in files:
        with pq.ParquetFile(file) as table:
            for batch in table.iter_batches(256, columns=["image"]):
                for image in batch["image"].to_pylist():
                    yield (image["bytes"] if isinstance(image, dict) else image) or b""
