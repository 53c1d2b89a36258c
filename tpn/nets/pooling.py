"""From maps `[images, channels, height, width]` of any size to vectors."""

import torch
from torch import Tensor, nn

from tpn.nets.batch_layers import BatchNorm

MOST_CHANNELS = 64  # whose covariance has 2,080 distinct numbers
ROOT_STEPS = ((2.3, 1.8), (1.9, 1.02), (1.6, 0.607))  # each takes a singular value s to a·s − b·s³, at most 1


class MeanPooling(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.dim = channels

    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))


class CovariancePooling(nn.Module):
    """The square root of the channels' covariance over the image (Li et al., *iSQRT-COV*, 2018).

    It tells which features occur together, which a mean cannot. Up to 64 channels, it has no weights.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        width = min(channels, MOST_CHANNELS)
        self.narrow = nn.Sequential()
        if width < channels:
            self.narrow = nn.Sequential(nn.Conv2d(channels, width, 1, bias=False), BatchNorm(width), nn.ReLU())
        rows, columns = torch.triu_indices(width, width)
        self.triangle, self.dim = nn.Buffer(rows * width + columns, persistent=False), len(rows)

    def forward(self, maps: Tensor) -> Tensor:
        places = self.narrow(maps).flatten(2)
        return root_of_product(places - places.mean(2, keepdim=True)).flatten(1).index_select(1, self.triangle)


def root_of_product(x: Tensor) -> Tensor:
    """`(X Xᵀ)^½ = U Xᵀ` for each `X` of `[images, channels, places]`, scaled to a norm of 1 first.

    `U` is `X` with its singular values raised to 1. The steps leave the smallest, which are noise, well short of that.
    """
    u = x = x * (x.square().sum((1, 2), keepdim=True) + 1e-6).rsqrt()
    for linear, cubic in ROOT_STEPS:
        left, right = (u, u.mT @ u) if x.shape[2] < x.shape[1] else (u @ u.mT, u)
        u = torch.baddbmm(u, left, right, beta=linear, alpha=-cubic)
    return u @ x.mT
