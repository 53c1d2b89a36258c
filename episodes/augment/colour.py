"""Pillow's colour operations, on float batches `[images, channels, height, width]` in 0..255.

An amount is one number for each image, `[images, 1, 1, 1]`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

LUMA = (0.299, 0.587, 0.114)


def brightness(images: Tensor, factor: Tensor) -> Tensor:
    return (images * factor).clamp_(0, 255)


def contrast(images: Tensor, factor: Tensor) -> Tensor:
    return _blend(_grey(images).mean((2, 3), keepdim=True), images, factor)


def saturation(images: Tensor, factor: Tensor) -> Tensor:
    return _blend(_grey(images), images, factor)


def sharpness(images: Tensor, factor: Tensor) -> Tensor:
    across = images[..., :-2] + images[..., 1:-1] + images[..., 2:]
    around = across[:, :, :-2] + across[:, :, 1:-1] + across[:, :, 2:]
    smooth = images.clone()  # the border is not smoothed
    smooth[:, :, 1:-1, 1:-1].mul_(4).add_(around).div_(13)
    return _blend(smooth, images, factor)


def posterize(images: Tensor, bits: Tensor) -> Tensor:
    level = 2 ** (8 - bits.floor())
    return images.round().div_(level).floor_().mul_(level)


def solarize(images: Tensor, threshold: Tensor) -> Tensor:
    return torch.where(images < threshold, images, 255 - images)


def autocontrast(images: Tensor) -> Tensor:
    """Stretch each channel to fill 0..255."""
    low, high = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
    flat = high - low < 1
    return (images - low.masked_fill(flat, 0)).mul_(255 / (high - low).masked_fill_(flat, 255))


def equalize(images: Tensor) -> Tensor:
    """Flatten each channel's histogram."""
    levels = images.round().long().flatten(2)
    counts = levels.new_zeros(*levels.shape[:2], 256).scatter_add_(2, levels, levels.new_ones(()).expand_as(levels))
    step = (levels.shape[2] - counts.gather(2, levels.amax(2, keepdim=True))) // 255
    below = F.pad(counts.cumsum(2), (1, -1))
    table = ((below + step // 2) / step.clamp(min=1)).floor_().clamp_(max=255)
    table = torch.where(step > 0, table, torch.arange(256, device=images.device))
    return table.to(images.dtype).gather(2, levels).view_as(images)


def _blend(plain: Tensor, images: Tensor, factor: Tensor) -> Tensor:
    return (images * factor).addcmul_(plain, 1 - factor).clamp_(0, 255)


def _grey(images: Tensor) -> Tensor:
    if images.shape[1] == 1:
        return images
    red, green, blue = images.chunk(3, dim=1)
    return (red * LUMA[0]).add_(green, alpha=LUMA[1]).add_(blue, alpha=LUMA[2])
