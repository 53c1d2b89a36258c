"""The graph of `tpn.graph`, for collections too large for a dense matrix."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from tpn.graph import inverse_root


class SparseGraph(NamedTuple):
    """`S = D^-½ W D^-½`, row by row."""

    columns: Tensor
    row_starts: Tensor
    values: Tensor
    scale: Tensor
    """`D^-½`, `[nodes]`."""

    def times(self, x: Tensor) -> Tensor:
        return F.embedding_bag(self.columns, x, self.row_starts[:-1], mode="sum", per_sample_weights=self.values)


def neighbour_graph(weights: Tensor, indices: Tensor) -> SparseGraph:
    """From each node's edges, `[nodes, neighbours]`. An edge stays if either end has it."""
    kept = as_sparse(weights.numpy(), indices.numpy())
    kept = kept.maximum(kept.T).tocsr()
    scale = inverse_root(torch.from_numpy(kept.sum(1)))
    columns, row_starts = (torch.from_numpy(part).long() for part in (kept.indices, kept.indptr))
    values = torch.from_numpy(kept.data) * scale[columns] * scale.repeat_interleave(row_starts.diff())
    return SparseGraph(columns, row_starts, values, scale)


def as_sparse(values: np.ndarray, indices: np.ndarray) -> sparse.csr_array:
    """From `[nodes, neighbours]` to `[nodes, nodes]`."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.flatten(), indices.flatten(), starts), (len(values), len(values)))
