"""CIFAR-10 and CIFAR-100 as published and as torchvision keeps them: pickled batches."""

from pathlib import Path

import numpy as np

from episodes.reading.pickles import load_pickle
from episodes.source import Source, from_arrays, require, text

LAYOUT = "CIFAR's Python batches"
TEN = ["batches.meta", *(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
HUNDRED = ["meta", "train", "test"]


def files(path: Path) -> list[str]:
    for names in (TEN, HUNDRED):
        if all((path / name).is_file() for name in names[:2]):
            require(*(path / name for name in names))
            return [str(path / name) for name in names]
    return []


def read(path: Path, files: list[str]) -> Source:
    meta, *train, test = map(load_pickle, files)
    key = "label" if "label_names" in meta else "fine_label"
    parts = {}
    for split, batches in (("train", train), ("test", [test])):
        images = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        parts[split] = images, [text(meta[f"{key}_names"][label]) for batch in batches for label in batch[f"{key}s"]]
    return from_arrays(parts)
