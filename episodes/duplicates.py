"""Near-duplicates, such as the frames of one burst, which must not be on both sides of a split."""

import numpy as np

from episodes.seeding import generator

FREQUENCIES = 8  # along each side of an image
ALIKE = 0.9  # the cosine of two sketches from which their images are one scene
ALIKE_ON_PLAIN_GROUND = 0.985  # Characters and cut-out objects have little else to differ by.
ROUNDS, BITS = 12, 30  # sorts, each by a random code of so many bits
REACH = 3  # the neighbours that an image meets in one sort
MOST_OF_CLASS = 0.8  # A group with more of a class than this is simply what the class looks like.
MOST_ON_PLAIN_GROUND = 500  # Thousands of cut-out garments form one chain, each like the next, and are no burst.


def sketch(images: np.ndarray) -> np.ndarray:
    """From uint8 `[images, size, size, channels]` to int8 `[images, FREQUENCIES²]`.

    These are the lowest frequencies of the cosine transform, each weighted by its frequency. Without the weights, all
    photos with a bright sky would be alike. Exposure, noise and a slight shift change them little. The first number,
    whose weight is zero, says instead whether the image is mostly a plain ground.
    """
    count, size, _, channels = images.shape
    waves = np.arange(FREQUENCIES)
    basis = np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, waves)).astype(np.float32) * (waves < size)
    weights, sketches = np.hypot(*np.meshgrid(waves, waves)).astype(np.float32), []
    for start in range(0, count, 64):  # which stay in the cache
        rows = basis.T @ images[start : start + 64].reshape(-1, size, size * channels).astype(np.float32)
        sketches.append((rows @ basis.repeat(channels, 0) * weights).reshape(len(rows), -1))
    values = np.concatenate(sketches)
    largest = abs(values).max(1, keepdims=True)
    # A blank image has only rounding errors, and is like no other.
    values *= 127 / np.where(largest > size, largest, np.inf)
    samples = images[:, :: 1 + size // 12, :: 1 + size // 12, 0].astype(np.int16)
    values[:, 0] = (abs(samples - samples[:, :1, :1]) < 8).mean((1, 2)) > 0.5
    return np.asarray(values.round(), np.int8)


def find_groups(sketches: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return `[images]`: a number that near-duplicates share. Sketches are sorted by random hyperplanes' signs."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, z = len(sketches), sketches.astype(np.float32)
    least = np.where(z[:, 0], ALIKE_ON_PLAIN_GROUND, ALIKE)
    z[:, 0] = 0
    z /= np.linalg.norm(z, axis=1, keepdims=True) + 1e-9
    pairs = []
    for number in range(ROUNDS):
        planes = generator(0, "near-duplicates", number).standard_normal((z.shape[1], BITS), np.float32)
        order = np.argsort((z @ planes > 0) @ 2 ** np.arange(BITS))
        ordered = z[order]
        for step in range(1, min(REACH + 1, count)):
            alike = np.flatnonzero(np.vecdot(ordered[:-step], ordered[step:]) > least[order[step:]])
            pairs.append(order[np.stack([alike, alike + step])])
    first, second = np.hstack([np.empty((2, 0), np.int64), *pairs])
    groups = connected_components(coo_array((np.ones(len(first), bool), (first, second)), (count, count)), False)[1]
    _, cells, sizes = np.unique(
        groups * np.int64(labels.max() + 2) + labels + 1, return_inverse=True, return_counts=True
    )
    whole_class = (labels >= 0) & (sizes[cells] > MOST_OF_CLASS * np.bincount(labels + 1)[labels + 1])
    chain = np.bincount(groups, sketches[:, 0])[groups] > MOST_ON_PLAIN_GROUND
    return np.where(whole_class | chain, count + np.arange(count), groups)
