"""Moving pixels about, on float batches `[images, channels, height, width]`. Each image has amounts of its own."""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from episodes.pixels import send, send_like

KNOTS = 4  # along each side of an elastic warp


def warp(
    images: Tensor, matrices: np.ndarray, mode: str = "bilinear", padding: str = "border", size: int = 0
) -> Tensor:
    """`matrices`, `[images, 2, 3]`, take a place `(x, y, 1)` in the output to the input. Images span -1 to 1.

    `KNOTS²` more columns add a smooth displacement, with those values at the knots. The output is `size` px, if given.
    """
    height, width = (size, size) if size else images.shape[2:]
    basis = _basis(height, width, images.device, images.dtype)[: matrices.shape[2]]
    grid = (send_like(matrices, images) @ basis).mT.unflatten(1, (height, width))
    return F.grid_sample(images, grid, mode, padding, align_corners=False)


def orient(images: Tensor, orientations: np.ndarray) -> Tensor:
    """Each square image turned by `orientation % 4` quarters, and mirrored from 4 to 7."""
    side = images.shape[2]
    pixels = np.arange(side * side).reshape(side, side)
    orders = np.stack([np.rot90(start, turns).ravel() for start in (pixels, pixels[:, ::-1]) for turns in range(4)])
    order = send(orders[orientations], images.device)
    return images.flatten(2).gather(2, order[:, None].expand(-1, images.shape[1], -1)).view_as(images)


def cutout(images: Tensor, corners: np.ndarray, sides: np.ndarray) -> Tensor:
    """A grey square on each image, from top left `corners` `[images, (x, y)]` and `sides` `[images]` in pixels."""
    offsets = (np.arange(length) - start[:, None] for length, start in zip(images.shape[:1:-1], corners.T, strict=True))
    across, down = (send_like((offset >= 0) & (offset < sides[:, None]), images) for offset in offsets)
    return images.lerp(images.new_full((), 127), down[:, None, :, None] * across[:, None, None, :])


@lru_cache(maxsize=16)
def _basis(height: int, width: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """`[3 + KNOTS², pixels]`: x, y, 1, and a bump around each knot."""
    x, y = (part.ravel() for part in np.meshgrid(*((2 * np.arange(side) + 1) / side - 1 for side in (width, height))))
    knots = np.linspace(-1, 1, KNOTS)[:, None]
    across, down = (np.cos(np.pi / 2 * np.minimum(abs(axis - knots) * (KNOTS - 1) / 2, 1)) ** 2 for axis in (x, y))
    bumps = (down[:, None] * across).reshape(KNOTS**2, -1)
    return torch.from_numpy(np.vstack([x, y, np.ones_like(x), bumps])).to(dtype).to(device)


def fixed_view(images: Tensor, crop: float, size: int, mirror: bool) -> Tensor:
    """Cut the share `crop` of the side off around the middle, and resize the rest to `size` px."""
    margin = round(crop * images.shape[2] / 2)
    images = images[:, :, margin : images.shape[2] - margin, margin : images.shape[3] - margin]
    if images.shape[2] != size:
        images = F.interpolate(images, (size, size), mode="bilinear")
    return (images.flip(3) if mirror else images).contiguous(memory_format=torch.channels_last)
