"""The graph of `tpn.graph`, for collections too large for a dense matrix."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from tpn.fewshot.heads.graph_ridge import SHARPNESS
from tpn.graph import inverse_root
from tpn.predict.neighbours import nearest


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
