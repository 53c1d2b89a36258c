"""Label propagation for points in few dimensions, where distances count and a class may have any shape."""

import numpy as np
import torch
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from torch import Tensor

from tpn.neighbours.space import spread_out
from tpn.neighbours.sparse_graph import as_sparse

MOST_DIMENSIONS, FEWEST_EFFECTIVE = 32, 6
NEAREST_LABEL = 0.003  # as a seed, against an example's 1
TOLERANCE = 0.01


def are_points(x: np.ndarray) -> bool:
    """Tell whether `[samples, features]` has few dimensions, or varies in only a few, unlike an encoder's vectors."""
    if x.shape[1] <= MOST_DIMENSIONS or len(x) < 2:
        return True
    some = torch.from_numpy(x[spread_out(len(x), 128)]).double()
    differences = some - some[torch.cdist(some, some).fill_diagonal_(torch.inf).argmin(1)]
    gram = differences @ differences.T
    return len(some) > 16 * FEWEST_EFFECTIVE and bool(gram.trace() ** 2 < FEWEST_EFFECTIVE * gram.square().sum())


class Spreading:
    """Zhou et al.'s propagation, with each sample also seeded faintly by the example that is nearest along the graph.

    Those seeds reach to the end of a long cluster, where the examples' own would have died out.
    """

    def __init__(self, x: np.ndarray, labels: np.ndarray, classes: int, neighbours: int, alpha: float) -> None:
        self.known, self._count = labels >= 0, min(neighbours + 1, len(x))
        self._middle, self._scale = x.mean(0), _scales(x)
        self._tree = KDTree(x := (x - self._middle) / self._scale, balanced_tree=False, compact_nodes=False)
        order = self._tree.indices  # Queries in the tree's own order find its nodes in the cache.
        (back := np.empty_like(order))[order] = np.arange(len(x))
        distances, indices = (each[back] for each in self._neighbours(x[order]))
        rows = np.flatnonzero(self.known)
        # Squares make one long step across a gap cost more than many short ones along a cluster.
        costs = as_sparse(distances**2 + 1e-12, indices)
        *_, sources = dijkstra(costs, directed=False, indices=rows, return_predecessors=True, min_only=True)
        self.unlike = sources < 0
        if self.unlike.any():
            sources[self.unlike] = rows[KDTree(x[rows]).query(x[self.unlike])[1]]
        seeds = np.zeros((len(x), classes), np.float32)
        seeds[np.arange(len(x)), labels[sources]] = np.where(self.known, 1, NEAREST_LABEL)
        weights = as_sparse(_weights(distances).astype(np.float32), indices)
        graph = (weights + weights.T).tocsr()
        scale = graph.sum(1) ** -0.5
        graph.data *= alpha * scale[graph.indices] * scale.repeat(np.diff(graph.indptr))
        spread = seeds
        for _ in range(int(np.log(TOLERANCE) / np.log(max(alpha, TOLERANCE)))):
            spread = graph @ spread + seeds
        spread[rows] = seeds[rows]
        self.probabilities = torch.from_numpy(spread / spread.sum(1, keepdims=True))

    def embedding(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self._tree.data[rows])

    def probabilities_of(self, x: np.ndarray) -> Tensor:
        distances, indices = self._neighbours((x - self._middle) / self._scale)
        mean = (torch.from_numpy(_weights(distances))[..., None] * self.probabilities[indices]).sum(1)
        return mean / mean.sum(1, keepdim=True)

    def _neighbours(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = self._tree.query(x, range(1, self._count + 1), workers=-1 if len(x) > 2000 else 1)
        return distances, indices


def _scales(x: np.ndarray) -> np.ndarray:
    """Return `[features]`: their deviations if those are so unequal that they must have different units, and else 1."""
    deviations = x.std(0)
    varying = deviations[deviations > 0]
    in_other_units = len(varying) and varying.max() > 20 * varying.min()
    return np.where(deviations > 0, deviations, 1) if in_other_units and x.shape[1] <= MOST_DIMENSIONS else np.ones(1)


def _weights(distances: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-2 * (distances / (distances[:, -1:] + 1e-12)) ** 2))
