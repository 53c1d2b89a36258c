"""`SPLIT_labels.pkl`, which both layouts of tieredImageNet have."""

from pathlib import Path

import numpy as np

from episodes.cards import all_cards
from episodes.reading.pickles import load_pickle
from episodes.source import number_classes, require, split_codes, text


def label_files(images: dict[str, str], suffix: str) -> dict[str, str]:
    """By split, the label file that goes with each file of images, whose name ends in `suffix`."""
    files = {split: file.removesuffix(suffix) + "_labels.pkl" for split, file in images.items()}
    require(*map(Path, files.values()))
    return files


def read_labels(files: dict[str, str]) -> tuple[np.ndarray, list[str], np.ndarray, bool]:
    """The labels, the classes' names, the splits, and whether the names mean anything."""
    names, named = {}, True
    for split, file in files.items():
        content = load_pickle(file)
        if "label_specific_str" in content:
            synsets = _synsets(split, [text(words) for words in content["label_specific_str"]])
            names[split] = [synsets[label] for label in content["label_specific"]]
        else:  # MetaOptNet's
            names[split], named = [f"{split} {label}" for label in content["labels"]], False
    splits = split_codes({split: len(each) for split, each in names.items()})
    return *number_classes(name for each in names.values() for name in each), splits, named


def _synsets(split: str, classes: list[str]) -> list[str]:
    """The files describe classes in words. As synsets, they can be recognised in other data sets."""
    card = all_cards()["tieredimagenet"]
    known = dict(zip(card.words[split], card.classes[split], strict=True))
    synsets = [known.get(words.split(",")[0].strip().lower(), words) for words in classes]
    return (
        synsets
        if len(set(synsets)) == len(synsets)
        else [f"{words} ({split} {label})" for label, words in enumerate(classes)]
    )
