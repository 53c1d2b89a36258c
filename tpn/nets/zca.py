"""ZCA whitening of images, by one fixed 3×3 filter.

Neighbouring pixels and colours are nearly alike, so a first layer is slow to learn from how they differ.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

FITTED_IMAGES = 500
FITTED_PATCHES = 1024  # of each image, at most
SHRINKAGE = 0.05  # of a pixel's variance, added to that of each direction, so that noise is not raised to the rest


def fit_zca(images: Tensor) -> dict[str, Any]:
    """Return the arguments of `ZCA`, as plain lists, for `images` `[images, channels, size, size]`."""
    channels, stride = images.shape[1], max(1, round(images.shape[2] / FITTED_PATCHES**0.5))
    patches = F.unfold(images.float(), 3, stride=stride).transpose(0, 1).flatten(1).double()
    variances, directions = torch.linalg.eigh(patches.cov())
    matrix = directions * (variances + SHRINKAGE * variances.mean().clamp(min=1)).rsqrt() @ directions.T
    middle = matrix[4::9]  # the rows that give each channel's middle pixel
    return {"weight": middle.view(channels, channels, 3, 3).tolist(), "bias": (-middle @ patches.mean(1)).tolist()}


class ZCA(nn.Module):
    """Keeps the shape `[images, channels, height, width]`, and has nothing to train."""

    def __init__(self, weight: list[Any], bias: list[float]) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.tensor(weight), persistent=False)
        self.bias = nn.Buffer(torch.tensor(bias), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        # A border of zeros would be the sharpest edge in the image.
        whitened = F.conv2d(F.pad(images, (1, 1, 1, 1), "replicate"), self.weight, self.bias)
        return whitened.contiguous(memory_format=torch.channels_last)
