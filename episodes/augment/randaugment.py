"""RandAugment (Cubuk et al. 2020) with FixMatch's 14 operations and ranges, drawn for each image of a batch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from episodes.augment import colour
from episodes.augment.geometry import warp
from episodes.pixels import send, send_like

COLOUR: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], float, float]] = {
    "identity": (lambda images, _: images, 0, 0),
    "autocontrast": (lambda images, _: colour.autocontrast(images), 0, 0),
    "equalize": (lambda images, _: colour.equalize(images), 0, 0),
    "brightness": (colour.brightness, 0.05, 0.95),
    "colour": (colour.saturation, 0.05, 0.95),
    "contrast": (colour.contrast, 0.05, 0.95),
    "sharpness": (colour.sharpness, 0.05, 0.95),
    "posterize": (colour.posterize, 4, 9),
    "solarize": (colour.solarize, 0, 256),
}
GEOMETRY = {"rotate": 30, "shear_x": 0.3, "shear_y": 0.3, "translate_x": 0.3, "translate_y": 0.3}  # either way
OPERATIONS = (*COLOUR, *GEOMETRY)
RANGES = np.array([(low, high) for _, low, high in COLOUR.values()] + [(-most, most) for most in GEOMETRY.values()])


def randaugment(images: Tensor, operations: int, rng: np.random.Generator) -> Tensor:
    for _ in range(operations):
        chosen = rng.integers(len(OPERATIONS), size=len(images))
        images = apply(images, chosen, rng.uniform(*RANGES[chosen].T))
    return images


def apply(images: Tensor, chosen: np.ndarray, amounts: np.ndarray) -> Tensor:
    """Give image `n` the operation `OPERATIONS[chosen[n]]` by `amounts[n]`."""
    # Sorted by operation, each one runs once, on a slice. The choices are on the host, so a GPU never waits.
    order = np.argsort(chosen, kind="stable")
    chosen, amounts = chosen[order], amounts[order]
    starts = np.searchsorted(chosen, np.arange(1, len(COLOUR) + 1)).tolist()
    *groups, moving = images.index_select(0, send(order, images.device)).tensor_split(starts)
    factors = send_like(amounts, images)[:, None, None, None].tensor_split(starts)
    results = [
        operation(group, factor)
        for (operation, _, _), group, factor in zip(COLOUR.values(), groups, factors[:-1], strict=True)
        if len(group)
    ]
    if len(moving):
        results.append(
            warp(moving, _matrices(chosen[starts[-1] :] - len(COLOUR), amounts[starts[-1] :]), "nearest", "zeros")
        )
    return torch.cat(results).index_select(0, send(order.argsort(), images.device))


def _matrices(chosen: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    degrees, shear_x, shear_y, translate_x, translate_y = np.eye(len(GEOMETRY))[chosen].T * amounts
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    # As in Pillow, a shear holds the top left corner still.
    rows = [[cos, shear_x - sin, shear_x + 2 * translate_x], [sin + shear_y, cos, shear_y + 2 * translate_y]]
    return np.transpose(rows, (2, 0, 1))
