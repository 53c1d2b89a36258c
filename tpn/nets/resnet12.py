"""ResNet-12, at the widths of Lee et al., *Meta-Learning with Differentiable Convex Optimization*, 2019.

It has no DropBlock.
"""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from tpn.nets.batch_layers import BatchNorm
from tpn.nets.kernels.winograd import Conv3x3

WIDTHS = (64, 160, 320, 640)


class ResNet12(nn.Sequential):
    """`[images, channels, size, size]` to `[images, 640, size // 16, size // 16]`, or `size // 8` with no last pool."""

    width = WIDTHS[-1]

    def __init__(self, channels: int, last_pool: bool = True) -> None:
        widths = pairwise((channels, *WIDTHS))
        super().__init__(*(Stage(inputs, outputs, last_pool or outputs != self.width) for inputs, outputs in widths))


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, pool: bool) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before in (inputs, outputs, outputs):
            layers += [Conv3x3(before, outputs, bias=False), BatchNorm(outputs), nn.LeakyReLU(0.1, inplace=True)]
        self.branch, self.pool = nn.Sequential(*layers[:-1]), pool
        self.shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), BatchNorm(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.branch(maps) + self.shortcut(maps)
        return F.leaky_relu(F.max_pool2d(maps, 2) if self.pool else maps, 0.1)
