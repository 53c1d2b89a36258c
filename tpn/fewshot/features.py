"""What a model's per-image step hands to its head."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Features:
    vectors: Tensor
    """`[..., images, dim]`."""
    sigma: Tensor
    """`[..., images]`."""

    def take(self, rows: Tensor) -> "Features":
        """From `[images]` to the shape of `rows`, such as `[episodes, nodes]`."""
        vectors, sigma = (part.index_select(0, rows.flatten()) for part in (self.vectors, self.sigma))
        return Features(vectors.unflatten(0, rows.shape), sigma.unflatten(0, rows.shape))

    def split(self, counts: int | list[int]) -> list["Features"]:
        """Along the images."""
        return list(map(Features, self.vectors.split(counts, -2), self.sigma.split(counts, -1)))

    @staticmethod
    def join(parts: Sequence["Features"]) -> "Features":
        """Along the images."""
        return Features(torch.cat([part.vectors for part in parts], -2), torch.cat([part.sigma for part in parts], -1))
