"""Telling handwriting and other line drawings from photos and textures, by their pixels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from episodes.store import Store

IMAGES = 500
PLAIN, INK = 0.1, 0.3  # of the largest difference from the background
LEAST_PLAIN = 0.4  # of the pixels. Digits and characters have 0.5 to 0.9, and photos and textures 0.3.
BLOT, MOST_BLOTTED = 0.4, 0.3  # of the side, and of the images. Half of Fashion-MNIST's have a blot, and few digits.


def has_strokes(store: Store) -> bool:
    """Tell whether the images are thin lines on a plain background, light or dark.

    Such an image keeps its class under a heavy warp, which blurs away what tells textures or garments apart.
    """
    rows = store.canonical_order[:: max(1, len(store.labels) // IMAGES)]
    images = store.take(rows).mean(3)
    border = np.hstack([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]])
    contrast = abs(images - np.median(border, 1)[:, None, None])
    contrast /= contrast.max((1, 2), keepdims=True).clip(min=1)
    filled = contrast > INK
    for axis in (1, 2):
        filled = sliding_window_view(filled, round(BLOT * store.size), axis).all(-1)
    return bool((contrast < PLAIN).mean() > LEAST_PLAIN and filled.any((1, 2)).mean() < MOST_BLOTTED)
