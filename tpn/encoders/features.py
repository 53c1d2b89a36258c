"""What an encoder hands to a head."""

from collections.abc import Sequence

import torch
from torch import Tensor

USUAL_SIGMA = 0.36787944117144233  # 1/e of a vector's root mean square


class Features:
    """Images' `vectors`, `[..., images, dim]`, and their length scales in a graph, `sigma`, `[..., images]`."""

    def __init__(self, vectors: Tensor, sigma: Tensor | None = None) -> None:
        self.vectors, self.learned_sigma = vectors, sigma

    @property
    def sigma(self) -> Tensor:
        """The learned σ or, from an encoder that has none, a fixed share of each vector's size."""
        if self.learned_sigma is None:
            return USUAL_SIGMA * (self.vectors.square().mean(-1) + 1e-8).sqrt()
        return self.learned_sigma

    @property
    def count(self) -> int:
        return self.vectors.shape[-2]

    def take(self, rows: Tensor) -> "Features":
        """Gather from `[images]` to the shape of `rows`, such as `[episodes, nodes]`."""
        return Features(*(part.index_select(0, rows.flatten()).unflatten(0, rows.shape) for part in self.parts))

    def split(self, counts: int | list[int]) -> list["Features"]:
        """Split along the images."""
        return list(map(Features, *(part.split(counts, self.vectors.dim() - 2) for part in self.parts)))

    @staticmethod
    def join(many: Sequence["Features"]) -> "Features":
        """Join along the images."""
        axis = many[0].vectors.dim() - 2
        return Features(*(torch.cat(parts, axis) for parts in zip(*(each.parts for each in many), strict=True)))

    @property
    def parts(self) -> list[Tensor]:
        """The vectors, and σ if it is learned."""
        return [self.vectors] if self.learned_sigma is None else [self.vectors, self.learned_sigma]
