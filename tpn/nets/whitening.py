"""The last step of pooled features: what varies within a class is played down."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tpn.nets.sharding import whole_mean

MOST_DIM = 256
SHRINKAGE = 0.005  # of the whole variance within classes, added to that of each direction


class Whitening(nn.Module):
    """`[images, dim]` to vectors of unit length around the mean. Like BatchNorm's statistics, it is measured.

    In training it only subtracts the batch's mean. In evaluation it applies what `fit` found.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(dim))
        self.projection = nn.Buffer(torch.randn(dim, min(dim, MOST_DIM)))

    def forward(self, vectors: Tensor) -> Tensor:
        vectors = F.normalize(vectors)
        if self.training:
            return F.normalize(vectors - whole_mean(vectors.mean(0), len(vectors)))
        return F.normalize((vectors - self.mean) @ self.projection)

    @torch.no_grad()
    def fit(self, vectors: Tensor, labels: Tensor) -> None:
        """Keep the principal directions of `vectors`, and whiten their spread around their classes' means."""
        vectors = F.normalize(vectors)
        self.mean.copy_(vectors.mean(0))
        vectors, spare = vectors - self.mean, self.projection.shape[1] - len(vectors)
        basis = torch.svd_lowrank(F.pad(vectors, (0, 0, 0, max(0, spare))), self.projection.shape[1], niter=2)[2]
        vectors = vectors @ basis
        sums = vectors.new_zeros(int(labels.max()) + 1, vectors.shape[1]).index_add_(0, labels, vectors)
        within = vectors - sums[labels] / labels.bincount()[labels, None]
        variances, directions = torch.linalg.eigh(within.T @ within)
        self.projection.copy_(basis @ directions * (variances / (variances.sum() + 1e-12) + SHRINKAGE).rsqrt())
