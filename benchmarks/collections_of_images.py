"""The images that the labelling benchmarks use."""

from pathlib import Path

import numpy as np

from episodes.reading.walk import image_files

MOST_CLASSES, IMAGES, MOST_EACH = 20, 1600, 120
MOST_SHOTS = 20


def sample(folder):
    """Files and their labels, from class folders: as many of each of up to 20 classes, always the same ones."""
    rng, classes = np.random.default_rng(0), sorted(path for path in Path(folder).iterdir() if path.is_dir())
    classes = rng.permutation(classes)[:MOST_CLASSES]
    each = min(MOST_EACH, IMAGES // len(classes))
    files = [str(file) for path in classes for file in rng.permutation(list(image_files(path)))[:each]]
    return files, np.arange(len(classes)).repeat(each)


def lopsided(labels, shots, seed):
    """The rows of the examples, and those of a pool whose largest class has ten times the images of its smallest."""
    rng, classes = np.random.default_rng(seed), labels.max() + 1
    sizes = rng.permutation(np.geomspace(1, 0.1, classes)) * (np.bincount(labels).min() - MOST_SHOTS)
    orders = [rng.permutation(np.flatnonzero(labels == label)) for label in range(classes)]
    pools = [order[MOST_SHOTS : MOST_SHOTS + round(size)] for order, size in zip(orders, sizes, strict=True)]
    return np.concatenate([order[:shots] for order in orders]), np.concatenate(pools)
