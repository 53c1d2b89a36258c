"""The images that the labelling benchmarks use."""

from pathlib import Path

import numpy as np

from episodes.reading.walk import image_files

MOST_CLASSES, IMAGES, MOST_EACH = 20, 1600, 120
MOST_SHOTS = 20


def sample(folder):
    """Files and their labels, from class folders: up to as many of each of up to 20 classes, always the same ones."""
    rng, classes = np.random.default_rng(0), sorted(path for path in Path(folder).iterdir() if path.is_dir())
    classes = rng.permutation(classes)[:MOST_CLASSES]
    each = min(MOST_EACH, IMAGES // len(classes))
    groups = [rng.permutation(list(image_files(path)))[:each].tolist() for path in classes]
    files, labels = [file for group in groups for file in group], np.arange(len(groups)).repeat(list(map(len, groups)))
    return files, labels, [path.name for path in classes]


def lopsided(labels, shots, seed):
    """The rows of the examples, and those of a pool whose largest class has ten times the images of its smallest."""
    rng, classes = np.random.default_rng(seed), labels.max() + 1
    sizes = rng.permutation(np.geomspace(1, 0.1, classes)) * (np.bincount(labels).max() - MOST_SHOTS)
    orders = [rng.permutation(np.flatnonzero(labels == label)) for label in range(classes)]
    pools = [order[MOST_SHOTS : MOST_SHOTS + round(size)] for order, size in zip(orders, sizes, strict=True)]
    return np.concatenate([order[:shots] for order in orders]), np.concatenate(pools)
