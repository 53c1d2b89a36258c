"""BatchNorm and dropout that give a sharded batch what one process would give the whole."""

from typing import Any

import torch
from torch import Tensor, nn

from tpn.nets.sharding import random_rows, whole_batch, whole_mean
from tpn.processes import average, world


class BatchNorm(nn.BatchNorm2d):
    """PyTorch's `SyncBatchNorm` needs a GPU, and has no second derivative."""

    shared = True
    """False keeps to each process's own images, which saves three messages a step."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.shared and whole_batch()):
            return super().forward(input)
        mean, variance = _Moments.apply(input.to(self.weight.dtype))
        scale, shift = self.batch_affine(mean, variance, input)
        return torch.addcmul(shift[:, None, None], input, scale[:, None, None]).to(input.dtype)

    def batch_affine(self, mean: Tensor, variance: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """The layer as a scale and a shift, from moments over as many images and pixels as `maps` has.

        Updates the running statistics.
        """
        whole = self.shared and whole_batch()
        count = (whole or len(maps)) * maps[0, 0].numel()
        if whole:
            first, second = whole_mean(torch.stack([mean.double(), variance + mean.double().square()]), len(maps))
            mean, variance = first.to(mean.dtype), (second - first.square()).to(mean.dtype)
        state: Any = self
        if self.track_running_stats:
            state.num_batches_tracked += 1
            momentum = 1 / int(state.num_batches_tracked) if self.momentum is None else self.momentum
            # Through `data`, as BatchNorm itself does: an earlier pass may have saved these for its backward.
            state.running_mean.data.lerp_(mean.detach(), momentum)
            state.running_var.data.lerp_(variance.detach() * count / (count - 1), momentum)
        return self._affine(mean, variance)

    def stored_affine(self) -> tuple[Tensor, Tensor]:
        """As `batch_affine`, from the running statistics."""
        return self._affine(self.running_mean, self.running_var)

    def _affine(self, mean: Any, variance: Any) -> tuple[Tensor, Tensor]:
        scale = self.weight * torch.rsqrt(variance + self.eps)
        return scale, self.bias - mean * scale


class Dropout(nn.Module):
    def __init__(self, p: float, whole_channels: bool = False) -> None:
        super().__init__()
        self.p, self.whole_channels = p, whole_channels

    def forward(self, maps: Tensor) -> Tensor:
        if not (self.training and self.p):
            return maps
        draws = random_rows(maps, *((maps.shape[1], 1, 1) if self.whole_channels else maps.shape[1:]))
        return maps * (draws >= self.p).to(maps.dtype).div_(1 - self.p)


def average_statistics(model: nn.Module) -> None:
    """After a pass in which each process's running statistics saw other images."""
    if world.count > 1:
        norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d)]
        average([state.data for norm in norms for state in norm.buffers() if state.is_floating_point()])


def moments(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Return each channel's mean and variance, in float32 or better."""
    # The moments take the type of these running statistics.
    running = maps.new_zeros(2, maps.shape[1], dtype=torch.promote_types(maps.dtype, torch.float32))
    mean, variance = torch.batch_norm_update_stats(maps, running[0], running[1], 0)
    return mean, variance


def moments_gradient(maps: Tensor, mean: Tensor, mean_grad: Tensor, variance_grad: Tensor) -> tuple[Tensor, Tensor]:
    """The gradient by `maps` through each channel's mean and variance, as a slope and an offset `[channels, 1, 1]`."""
    count = maps[:, 0].numel()
    slope = 2 * variance_grad / count
    return slope[:, None, None], (mean_grad / count - slope * mean)[:, None, None]


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor) -> tuple[Tensor, Tensor]:
        mean, variance = moments(maps)
        ctx.save_for_backward(maps, mean)
        return mean, variance

    @staticmethod
    def backward(ctx: Any, mean_grad: Tensor, variance_grad: Tensor) -> Tensor:
        maps, mean = ctx.saved_tensors
        slope, offset = moments_gradient(maps, mean, mean_grad, variance_grad)
        return torch.mul(maps, slope).add_(offset)
