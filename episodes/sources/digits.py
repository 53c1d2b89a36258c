"""`digits`, which needs no download: the 1,797 8×8 digits of Alpaydin and Kaynak that scikit-learn ships."""

import numpy as np

from episodes.source import Source
from episodes.store import NO_SPLIT


def version() -> tuple[object, ...]:
    return (2,)


def read() -> Source:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = (digits.images[..., None] * (255 / 16)).round().astype(np.uint8)
    return Source(images, digits.target, list("0123456789"), NO_SPLIT, size=8, channels=1, independent=True)
