"""Augmentation of whole batches on their device, drawn per image.

Batches are float `[images, channels, height, width]` in 0..255.
"""

import numpy as np
from torch import Tensor

from episodes.augment.colour import brightness, contrast, saturation
from episodes.augment.geometry import KNOTS, cutout, warp
from episodes.augment.randaugment import randaugment
from episodes.config import Augment
from episodes.pixels import send, send_like


def augment(images: Tensor, amounts: Augment, mirror: bool, rng: np.random.Generator, size: int = 0) -> Tensor:
    """A random warp, a mirror image for half of them if `mirror`, random colour, RandAugment, then Cutout.

    The result is `size` px, or by default as large as the images.
    """
    given, size = images, 0 if images.shape[2:] == (size, size) else size
    images = _move(images, amounts, mirror, rng, size)
    if amounts.colour:
        for adjust in (brightness, contrast, saturation):
            factors = 1 + rng.uniform(-amounts.colour, amounts.colour, (len(images), 1, 1, 1))
            images = adjust(images, send_like(factors, images))
    images = randaugment(images, amounts.randaugment, rng)
    if amounts.cutout:
        sides = rng.uniform(0, amounts.cutout * images.shape[2], len(images)).round()
        images = cutout(images, rng.integers(images.shape[:1:-1], size=(len(images), 2)) - sides[:, None] // 2, sides)
    if amounts.spare:
        spared = send(rng.random((len(images), 1, 1, 1)) < amounts.spare, images.device)
        images = _move(given, Augment(), False, rng, size).where(spared, images)
    return images


def _move(images: Tensor, amounts: Augment, mirror: bool, rng: np.random.Generator, size: int) -> Tensor:
    def draw(amount: float) -> np.ndarray:
        return rng.uniform(-amount, amount, len(images))

    deforms = size or amounts.crop or amounts.rotate or amounts.zoom or amounts.shear or amounts.elastic
    if not (deforms or amounts.shift or mirror):
        return images
    angle, shear = np.radians(draw(amounts.rotate)), draw(amounts.shear)
    across = np.exp(draw(amounts.zoom)) * (np.sign(draw(1)) if mirror else 1)
    down = np.exp(draw(amounts.zoom))
    cos, sin = np.cos(angle), np.sin(angle)
    rows = [
        [across * cos, down * (shear * cos - sin), 2 * draw(amounts.shift)],
        [across * sin, down * (shear * sin + cos), 2 * draw(amounts.shift)],
    ]
    matrices = np.transpose(rows, (2, 0, 1))
    if amounts.crop:
        cut = rng.uniform(0, amounts.crop, len(images))
        matrices[:, :, :2] *= 1 - cut[:, None, None]
        matrices[:, :, 2] += np.stack([cut * draw(1), cut * draw(1)], 1)
    if amounts.elastic:
        matrices = np.dstack([matrices, 2 * rng.uniform(-amounts.elastic, amounts.elastic, (len(images), 2, KNOTS**2))])
    # A shift alone is the usual padded crop: by whole pixels, so that the image stays sharp.
    return warp(images, matrices, size=size) if deforms else warp(images, matrices, "nearest", "reflection")
