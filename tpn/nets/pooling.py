"""From maps `[images, channels, height, width]` of any size to vectors of unit length around their mean."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MOST_CHANNELS = 64  # whose covariance has 2,080 distinct numbers
ROOT_STEPS = ((2.3, 1.8), (1.9, 1.02), (1.6, 0.607))  # each takes a singular value s to a·s − b·s³, at most 1
MOMENTUM = 0.05


class MeanPooling(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.centre = Centre(channels)

    def forward(self, maps: Tensor) -> Tensor:
        return self.centre.forward(maps.mean((2, 3)).to(self.centre.mean.dtype))


class CovariancePooling(nn.Module):
    """The square root of the channels' covariance over the image (Li et al., *iSQRT-COV*, 2018).

    It tells which features occur together, which a mean cannot. Up to 64 channels, it has no weights.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        width = min(channels, MOST_CHANNELS)
        self.narrow = nn.Sequential()
        if width < channels:
            self.narrow = nn.Sequential(nn.Conv2d(channels, width, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU())
        rows, columns = torch.triu_indices(width, width)
        self.triangle = nn.Buffer(rows * width + columns, persistent=False)
        self.centre = Centre(len(rows))

    def forward(self, maps: Tensor) -> Tensor:
        places = self.narrow(maps).flatten(2).to(self.centre.mean.dtype)
        with torch.autocast(maps.device.type, enabled=False):
            root = root_of_product(places - places.mean(2, keepdim=True))
            return self.centre.forward(root.flatten(1).index_select(1, self.triangle))


class Centre(nn.Module):
    """Unit length, less the mean, unit length. As in BatchNorm, the mean is the batch's in training and else stored."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(dim))

    def forward(self, vectors: Tensor) -> Tensor:
        vectors = F.normalize(vectors)
        mean = vectors.mean(0) if self.training else self.mean
        if self.training:
            self.mean.lerp_(mean.detach(), MOMENTUM)
        return F.normalize(vectors - mean)


def root_of_product(x: Tensor) -> Tensor:
    """`(X Xᵀ)^½ = U Xᵀ` for each `X` of `[images, channels, places]`, scaled to a norm of 1 first.

    `U` is `X` with its singular values raised to 1. The steps leave the smallest, which are noise, well short of that.
    """
    u = x = x * (x.square().sum((1, 2), keepdim=True) + 1e-6).rsqrt()
    for linear, cubic in ROOT_STEPS:
        left, right = (u, u.mT @ u) if x.shape[2] < x.shape[1] else (u @ u.mT, u)
        u = torch.baddbmm(u, left, right, beta=linear, alpha=-cubic)
    return u @ x.mT
