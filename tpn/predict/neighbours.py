"""Each vector's nearest neighbours among many, by cosine. Vectors are of unit length."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

MOST_EXACT = 2 * 10**8  # pairs; about two seconds on a CPU
QUERIES = 2**14  # at a time, in the index
BLOCK = 2**22  # pairs at a time
CELL, PROBES = 150, 8  # vectors in a cell of the index, and the cells searched for each


def nearest(queries: Tensor, among: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Cosines and places, `[queries, count]` each, the nearest first."""
    count = min(count, len(among))
    if len(queries) * len(among) > MOST_EXACT and min(len(queries), len(among)) > 10_000:
        return _approximate(queries, among, count)
    found = [(block @ among.T).topk(count) for block in queries.split(max(1, BLOCK // len(among)))]
    return torch.cat([each.values for each in found]), torch.cat([each.indices for each in found])


def _approximate(queries: Tensor, among: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Search only the nearest few of many k-means cells."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    cells, dim = min(len(among) // CELL, 4 * int(len(among) ** 0.5)), among.shape[1]
    index: Any = faiss.index_factory(dim, f"IVF{cells},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 4, 40, PROBES
    index.train(among.numpy())
    likeness, probed = index.quantizer.search(queries.numpy(), PROBES)
    homes = probed[:, 0] if queries is among else index.quantizer.assign(among.numpy(), 1)[:, 0]
    add_preassigned(index, np.ascontiguousarray(among.numpy(), np.float32), np.ascontiguousarray(homes))
    cosines, places = np.empty((len(queries), count), np.float32), np.empty((len(queries), count), np.int64)
    # Queries of one cell go together, so that what they search is read from memory once.
    for rows in np.array_split(probed[:, 0].argsort(kind="stable"), -(-len(queries) // QUERIES)):
        cosines[rows], places[rows] = index.search_preassigned(
            queries.numpy()[rows], count, probed[rows], likeness[rows]
        )
    # Where the cells held too few, the rest are as far away as can be.
    return torch.from_numpy(np.where(places < 0, -1, cosines)).to(queries), torch.from_numpy(places.clip(min=0))
