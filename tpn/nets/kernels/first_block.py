"""Conv4's first block, without ever holding its full-size activations.

A convolution is linear in the image's 3×3 patches, so the batch statistics of its output follow from the patches' mean
and covariance (27×27 for colour). BatchNorm then folds into the weights, sign and all, and autograd differentiates
through that small algebra. What is left, convolve, pool and ReLU, runs a few images at a time inside the cache.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.nets.kernels.block import Block, pool_and_relu, unpool
from tpn.nets.kernels.eager import empty_maps, working_type

CHUNK_PIXELS = 2**14  # for each thread


class FirstBlock(Block):
    """A `Block` that is faster when its input has few channels and needs no gradient, and the same otherwise."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)

    def forward(self, images: Tensor) -> Tensor:
        if images.requires_grad or not self.can_fuse(images):
            return super().forward(images)
        working = working_type(images)
        with torch.autocast("cpu", enabled=False):
            scale, shift = self._affine(images.to(self.conv.weight.dtype))
            weight = self.conv.weight * scale[:, None, None, None]
            output: Tensor = _ConvPoolRelu.apply(images.to(working), weight, shift)
        return output

    def _affine(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if self.norm.training:
            weight = self.conv.weight.flatten(1).double()
            patch_mean, patch_covariance = _patch_moments(images)
            mean, variance = weight @ patch_mean, (weight @ patch_covariance * weight).sum(1).clamp(min=0)
            return self.batch_affine(mean.to(images.dtype), variance.to(images.dtype), images)
        return self.stored_affine()


class _ConvPoolRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        count, _, height, width = images.shape
        shape = (count, len(weight), height // 2, width // 2)
        output = empty_maps(shape, images.dtype)
        index = torch.int16 if height * width < 2**15 else torch.int32
        winners = empty_maps(shape, index) if any(ctx.needs_input_grad) else None
        ctx.dtype = weight.dtype
        weight, bias = weight.to(images.dtype, memory_format=torch.channels_last), bias.to(images.dtype)
        for rows in _chunks(images):
            maps = F.conv2d(images[rows], weight, bias, padding=1)
            if winners is None:
                pool_and_relu(maps, output[rows])
            else:
                pooled, winners[rows] = F.max_pool2d(maps, 2, return_indices=True)
                torch.clamp(pooled, min=0, out=output[rows])
        ctx.save_for_backward(images, output, winners)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        # Linear in `grad` and built from differentiable operators, so second derivatives hold too.
        images, output, winners = ctx.saved_tensors
        _, channels, height, width = images.shape
        space, parts = empty_maps((_chunk(images), grad.shape[1], height, width), grad.dtype), []
        centre = images[:, :, ::4, ::4].mean()  # Without it, the mean brightness would use up bfloat16's bits.
        for rows, patches in _patches(images, 9 * channels + 1, centre):
            pooled = torch.ops.aten.threshold_backward(grad[rows], output[rows].detach(), 0)
            patches = patches.clone() if torch.is_grad_enabled() else patches
            parts.append(patches @ unpool(pooled, winners[rows].long(), space[: len(pooled)]).flatten(2).mT)
        total = torch.cat(parts).sum(0, dtype=ctx.dtype)
        return None, (total[:-1] + centre * total[-1]).T.unflatten(1, (channels, 3, 3)), total[-1]


def _chunk(images: Tensor) -> int:
    return torch.get_num_threads() * max(1, CHUNK_PIXELS // images[0, 0].numel())


def _chunks(images: Tensor) -> list[slice]:
    return [slice(start, start + _chunk(images)) for start in range(0, len(images), _chunk(images))]


def _patches(images: Tensor, depth: int, centre: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Each chunk's rows and its `[chunk, depth, pixels]`: `9 · channels` of patches less `centre`, then ones."""
    _, channels, height, width = images.shape
    # Every chunk is written to the same memory, which then stays in the cache.
    padded = images.new_zeros(_chunk(images), channels, height + 2, width + 2).sub_(centre)
    windows = padded.unfold(2, height, 1).unfold(3, width, 1)
    patches = images.new_ones(len(padded), depth, height * width)
    for rows in _chunks(images):
        count = len(images[rows])
        padded[:count, :, 1:-1, 1:-1].copy_(images[rows]).sub_(centre)
        patches[:, : 9 * channels].view_as(windows).copy_(windows)
        yield rows, patches[:count]


def _patch_moments(images: Tensor) -> tuple[Tensor, Tensor]:
    """The mean `[9 · channels]` and covariance `[9 · channels, 9 · channels]` of all patches, in float64."""
    size = 9 * images.shape[1]
    depth = 8 * (size // 8 + 1)  # the product is fastest on whole vector registers
    centre = images.mean()  # keeps the sums of squares small
    sums = torch.cat([patches @ patches.mT for _, patches in _patches(images, depth, centre)])
    moments = sums.sum(0, dtype=torch.float64) / images[:, 0].numel()
    mean = moments[-1, :size]
    return mean + centre, moments[:size, :size] - mean.outer(mean)
