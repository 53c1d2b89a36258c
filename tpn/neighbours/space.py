"""All that can be worked out about a collection before it has any label."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import unit
from tpn.graph import ALPHA, DAMPING_NEIGHBOURS, NEIGHBOURS, damping, edge_weights, inverse_root
from tpn.neighbours.search import nearest, nearest_others
from tpn.neighbours.sparse_graph import neighbour_graph
from tpn.products import fast_products
from tpn.propagate import propagate_sparse

MOST_FOR_DAMPING, WIDEST_FOR_DAMPING = 4000, 4096  # samples, and numbers in a vector


class Space:
    """The graph of `vectors` `[samples, dim]` and their propagated features, as in the head `graph_ridge`."""

    damping: Tensor | None
    """`[dim, dim]`, or None for vectors that are too long for one."""
    nodes: Tensor
    """`[samples, dim]`: the damped vectors, of unit length."""
    smooth: Tensor
    """`[samples, dim]`: each one's weighted mean with those around it."""
    neighbours: Tensor
    """`[samples, neighbours]`, the nearest first."""
    distances: Tensor
    """`[samples, neighbours]`: `1 − cosine` to those."""

    @fast_products()
    def __init__(self, vectors: np.ndarray, neighbours: int = NEIGHBOURS, alpha: float = ALPHA) -> None:
        self.vectors, self.alpha, self.damping = vectors, alpha, None
        if vectors.shape[1] <= WIDEST_FOR_DAMPING:
            some = self._damped(vectors[spread_out(len(vectors), MOST_FOR_DAMPING)])
            differences = some[:, None] - some[nearest_others(some, DAMPING_NEIGHBOURS)[1]]
            self.damping = damping(differences.flatten(0, 1), min(some.shape))
        self.nodes = self._damped(vectors)
        cosines, self.neighbours = nearest_others(self.nodes, neighbours)
        self.distances = (1 - cosines).clamp(min=0)
        self._usual, self.spacing = self.distances.median(), self.distances[:, 0].median()
        graph = neighbour_graph(edge_weights(cosines, self._usual), self.neighbours)
        mass = propagate_sparse(graph.times, torch.ones_like(self.nodes[:, :1]), alpha, tolerance=1e-4)
        self.smooth = propagate_sparse(graph.times, self.nodes, alpha).div_(mass)
        self.lengths = self.smooth.norm(dim=1)
        self._reach = graph.scale * mass[:, 0]  # what each node passes on, for each unit of a new edge's weight

    def __len__(self) -> int:
        return len(self.nodes)

    def place(self, vectors: np.ndarray) -> Tensor:
        """Return `smooth` for new samples. Each takes from its neighbours, and changes nothing for them."""
        nodes = self._damped(vectors).to(self.nodes)
        cosines, indices = nearest(nodes, self.nodes, self.neighbours.shape[1])
        weights = edge_weights(cosines, self._usual)
        weights = self.alpha * weights * inverse_root(weights.sum(1, keepdim=True)) * self._reach[indices]
        around = F.embedding_bag(indices, self.smooth, mode="sum", per_sample_weights=weights)
        return (nodes + around) / (1 + weights.sum(1, keepdim=True))

    def _damped(self, vectors: np.ndarray) -> Tensor:
        z = torch.from_numpy(np.require(vectors, requirements=["C", "W"]))
        if self.damping is None:
            return unit(z)
        return F.normalize(z := z.to(self.damping) @ self.damping, dim=1, out=z)


def spread_out(count: int, most: int) -> np.ndarray:
    """Return up to `most` indices below `count`, at even steps."""
    return np.arange(min(count, most)) * count // max(1, min(count, most))
