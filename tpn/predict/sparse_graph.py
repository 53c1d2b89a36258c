"""The graph of `tpn.graph`, for collections too large for a dense matrix."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from tpn.graph import inverse_root
from tpn.predict.neighbours import nearest
from tpn.propagate import conjugate_gradients

SHARPNESS = 8.0  # 1/σ², in W = exp(−‖z_i − z_j‖² / 2σ²)
STEPS, TOLERANCE = 100, 1e-2
FEWEST_COLUMNS, NUMBERS = 32, 2**18  # solved together. The solver holds several copies of them.


class SparseGraph(NamedTuple):
    """`S = D^-½ W D^-½`, row by row."""

    columns: Tensor
    row_starts: Tensor
    values: Tensor
    scale: Tensor
    """`D^-½`, `[nodes]`."""

    def times(self, x: Tensor) -> Tensor:
        return F.embedding_bag(self.columns, x, self.row_starts[:-1], mode="sum", per_sample_weights=self.values)


def neighbour_graph(z: Tensor, neighbours: int) -> SparseGraph:
    """Of unit vectors `[nodes, dim]`. An edge stays if either end kept it, and no node has one to itself."""
    weights, indices = nearest_weights(z, z, neighbours + 1)
    weights = weights * (indices != torch.arange(len(z))[:, None])
    starts = np.arange(len(z) + 1) * indices.shape[1]
    kept = sparse.csr_array((weights.flatten().numpy(), indices.flatten().numpy(), starts), (len(z), len(z)))
    kept = kept.maximum(kept.T).tocsr()
    scale = inverse_root(torch.from_numpy(kept.sum(1)))
    columns, row_starts = (torch.from_numpy(part).long() for part in (kept.indices, kept.indptr))
    values = torch.from_numpy(kept.data) * scale[columns] * scale.repeat_interleave(row_starts.diff())
    return SparseGraph(columns, row_starts, values, scale)


def nearest_weights(queries: Tensor, among: Tensor, count: int) -> tuple[Tensor, Tensor]:
    cosines, indices = nearest(queries, among, count)
    return torch.exp(SHARPNESS * (cosines - 1)), indices


def smooth(graph: SparseGraph, z: Tensor, alpha: float) -> Tensor:
    """`(I − αS)⁻¹ Z`."""

    def system(x: Tensor) -> Tensor:
        return torch.sub(x, around := graph.times(x), alpha=alpha, out=around)

    smoothed, columns = torch.empty_like(z), max(FEWEST_COLUMNS, NUMBERS // len(z))
    for part, result in zip(z.split(columns, 1), smoothed.split(columns, 1), strict=True):
        result[:] = conjugate_gradients(system, part.contiguous(), STEPS, TOLERANCE)
    return smoothed
