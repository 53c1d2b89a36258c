"""miniImageNet as Ren et al. and learn2learn keep it: `mini-imagenet-cache-SPLIT.pkl`."""

from pathlib import Path

from episodes.reading.pickles import load_pickle
from episodes.source import Source, from_arrays, split_files, text

LAYOUT = "mini-imagenet-cache-*.pkl"
PATTERN = "mini-imagenet-cache-{}.pkl"


def files(path: Path) -> list[str]:
    return list(split_files(path, PATTERN).values())


def read(path: Path, files: list[str]) -> Source:
    parts = {}
    for split, file in split_files(path, PATTERN).items():
        content = load_pickle(file)
        synsets = {int(row): text(synset) for synset, rows in content["class_dict"].items() for row in rows}
        parts[split] = content["image_data"], [synsets.get(row, "") for row in range(len(content["image_data"]))]
    return from_arrays(parts)
