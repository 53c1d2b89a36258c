"""miniImageNet, CIFAR-FS and FC100 as MetaOptNet ships them: a `.pickle` of `data` and `labels` for each split."""

from pathlib import Path
from typing import Any

from episodes.cards import all_cards
from episodes.errors import InputError
from episodes.reading.pickles import load_pickle
from episodes.source import Source, from_arrays, split_files, text

LAYOUT = "MetaOptNet's *.pickle"
PREFIXES = {"miniimagenet": "miniImageNet_category_split_", "cifar-fs": "CIFAR_FS_", "fc100": "FC100_"}


def files(path: Path) -> list[str]:
    return [file for found in _data_sets(path).values() for file in found.values()]


def read(path: Path, files: list[str]) -> Source:
    ((card, found),) = _data_sets(path).items()
    contents = {split: load_pickle(file) for split, file in found.items()}
    names = {split: _names(card, split, content) for split, content in contents.items()}
    named = all(names.values())
    parts = {
        split: (content["data"], [names[split][label] if named else f"{split} {label}" for label in content["labels"]])
        for split, content in contents.items()
    }
    return from_arrays(parts, named)


def _data_sets(path: Path) -> dict[str, dict[str, str]]:
    found = {card: split_files(path, prefix + "{}.pickle") for card, prefix in PREFIXES.items()}
    # The other two `train_phase` files hold more images of the training classes, which the benchmark does not use.
    if (train := path / f"{PREFIXES['miniimagenet']}train_phase_train.pickle").is_file():
        found["miniimagenet"] = {"train": str(train)} | found["miniimagenet"]
    found = {card: files for card, files in found.items() if files}
    if len(found) > 1:
        raise InputError(f"{path} holds both {' and '.join(found)}; give each a folder of its own.")
    return found


def _names(card: str, split: str, content: dict[str, Any]) -> dict[int, str]:
    """By label. Empty if the file does not say, and the labels are not CIFAR-100's own."""
    labels = sorted(set(content["labels"]))
    if isinstance(content.get("catname2label"), dict):
        return {label: text(name) for name, label in content["catname2label"].items()}
    if isinstance(content.get("label2catname"), dict):
        return {label: text(name) for label, name in content["label2catname"].items()}
    cifar = dict(enumerate(all_cards()["cifar100"].classes["all"]))
    return cifar if {cifar.get(label) for label in labels} <= set(all_cards()[card].classes[split]) else {}
