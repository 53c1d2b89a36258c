"""The block that Conv4 and the scale network are made of."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tpn.nets.batch_layers import BatchNorm, moments, moments_gradient
from tpn.nets.kernels.eager import empty_maps, is_eager_cpu
from tpn.nets.kernels.winograd import Conv3x3, convolve

FEWEST_PIXELS = 2**11  # in a batch. With fewer, the extra calls cost more than they save.


class Block(nn.Module):
    """3×3 convolution, BatchNorm, ReLU and 2×2 max-pool.

    ReLU commutes with the maximum, and so does BatchNorm on a channel whose scale is positive. On a CPU the block
    moves each scale's sign into the convolution and pools first, which leaves both a quarter of the work.
    """

    def __init__(self, inputs: int, outputs: int, pool_padding: int = 0) -> None:
        super().__init__()
        self.conv = Conv3x3(inputs, outputs)
        self.norm = BatchNorm(outputs)
        self.pool_padding = pool_padding

    def forward(self, images: Tensor) -> Tensor:
        if not self.can_fuse(images) or images[:, 0].numel() < FEWEST_PIXELS:
            return F.max_pool2d(self.norm(self.conv(images)), 2, padding=self.pool_padding).relu()
        if not (self.norm.training or torch.is_grad_enabled() or self.pool_padding):
            scale, shift = self.stored_affine()
            return pool_and_relu(convolve(images, self.conv.weight * scale[:, None, None, None], shift))
        sign = torch.where(self.norm.weight < 0, -1, 1)
        convolved = convolve(images, self.conv.weight * sign[:, None, None, None])
        if self.norm.training:
            pooled, mean, variance = _PoolAndMoments.apply(convolved, self.pool_padding)
            scale, shift = self.batch_affine(mean * sign, variance, images)
        else:
            pooled = F.max_pool2d(convolved, 2, padding=self.pool_padding)
            scale, shift = self.stored_affine()
        return _affine(pooled, scale * sign, shift).relu_()

    def can_fuse(self, images: Tensor) -> bool:
        """False too once `norm` has been swapped for another kind, such as `SyncBatchNorm`."""
        return is_eager_cpu(images) and type(self.norm) is BatchNorm and self.norm.running_mean is not None

    def batch_affine(self, mean: Tensor, variance: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
        """The bias and BatchNorm as a scale and a shift, from the moments of the convolution without its bias."""
        assert self.conv.bias is not None
        return self._after_bias(*self.norm.batch_affine(mean + self.conv.bias, variance, images))

    def stored_affine(self) -> tuple[Tensor, Tensor]:
        """As `batch_affine`, from the running statistics."""
        return self._after_bias(*self.norm.stored_affine())

    def _after_bias(self, scale: Tensor, shift: Tensor) -> tuple[Tensor, Tensor]:
        assert self.conv.bias is not None
        return scale, shift.addcmul(self.conv.bias, scale)


def _affine(maps: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """Scale and shift each channel by BatchNorm's own kernels, which take one pass each way and work in float32."""
    return F.batch_norm(maps, torch.zeros_like(scale), torch.ones_like(scale), scale, shift, eps=1e-30)


def pool_and_relu(maps: Tensor, out: Tensor | None = None) -> Tensor:
    """Return `relu(max_pool2d(maps, 2))` with no gradient, in a third of the time of PyTorch's, which tracks indices.

    Positive floats are ordered as their bits are, and negative ones have negative bits, so this works on integers.
    """
    integers = getattr(torch, f"int{8 * maps.element_size()}")
    bits = maps.view(integers)[:, :, : maps.shape[2] // 2 * 2, : maps.shape[3] // 2 * 2]
    rows = torch.maximum(bits[:, :, ::2], bits[:, :, 1::2])
    pooled = torch.maximum(rows[..., ::2], rows[..., 1::2], out=None if out is None else out.view(integers))
    return pooled.clamp_(min=0).view(maps.dtype)


def unpool(grad: Tensor, winners: Tensor, space: Tensor, padding: int = 0) -> Tensor:
    """The gradient of a 2×2 max-pool by its input. `space` has that shape, and may be overwritten."""
    if torch.is_grad_enabled() or grad.dtype == torch.bfloat16:  # It has a derivative, and is the faster in bfloat16.
        return F.max_unpool2d(grad, winners, [2, 2], padding=[padding] * 2, output_size=list(space.shape[2:]))
    torch.ops.aten.max_pool2d_with_indices_backward(grad, space, 2, 2, padding, 1, False, winners, grad_input=space)
    return space


class _PoolAndMoments(torch.autograd.Function):
    """The max-pool, and each channel's mean and variance, with one full-size gradient between the three."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, padding: int) -> tuple[Tensor, Tensor, Tensor]:
        pooled, winners = F.max_pool2d(maps, 2, padding=padding, return_indices=True)
        mean, variance = moments(maps)
        ctx.padding = padding
        ctx.save_for_backward(maps, winners, mean)
        return pooled, mean, variance

    @staticmethod
    def backward(ctx: Any, pooled_grad: Tensor, mean_grad: Tensor, variance_grad: Tensor) -> tuple[Tensor, None]:
        maps, winners, mean = ctx.saved_tensors
        slope, offset = moments_gradient(maps, mean, mean_grad, variance_grad)
        grad = unpool(
            pooled_grad.contiguous(memory_format=torch.channels_last),
            winners,
            empty_maps(maps.shape, maps.dtype),
            ctx.padding,
        )
        if maps.dtype == torch.bfloat16:  # The two terms nearly cancel, so they must meet in float32.
            return grad.add_(_affine(maps, slope.flatten(), offset.flatten())), None
        return grad.addcmul_(maps, slope).add_(offset), None
