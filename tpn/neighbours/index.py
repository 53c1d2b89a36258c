"""Approximate neighbours, by faiss. Imports no torch.

Only the nearest few of many k-means cells are searched, on 4-bit codes. The best are then ranked by their true cosines.
The search is by distance, since the codes would spend their few bits on any direction that all vectors share.
"""

from typing import Any

import numpy as np

CELL, PROBES = 300, 8  # vectors in a cell, and the cells searched for each query
MOST_FLAT = 1000  # cells. More get an index of their own, or finding them would grow with the square.
CANDIDATES = 3  # for each neighbour that is wanted
QUERIES = 2**15  # at a time


def search(queries: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and indices, `[queries, count]`, for float32 unit vectors."""
    import faiss

    cells, dim = len(among) // CELL, among.shape[1]
    numbers = min(4, -(-dim // 96))  # that share a code
    if spare := -dim % numbers:
        queries, among = (np.pad(each, [(0, 0), (0, spare)]) for each in (queries, among))
    layout = f"IVF{cells}{'_HNSW16' * (cells > MOST_FLAT)},PQ{among.shape[1] // numbers}x4fs,RFlat"
    index: Any = faiss.index_factory(among.shape[1], layout, faiss.METRIC_L2)
    inner: Any = faiss.extract_index_ivf(index)
    inner.cp.niter, inner.cp.max_points_per_centroid, inner.nprobe, index.k_factor = 4, 40, PROBES, CANDIDATES
    index.train(among)
    index.add(among)
    found = [index.search(queries[start : start + QUERIES], count) for start in range(0, len(queries), QUERIES)]
    squares, indices = map(np.concatenate, zip(*found, strict=True))
    # Where the cells held too few, the rest are as far away as can be.
    return np.where(indices < 0, -1, 1 - squares / 2), indices.clip(min=0)
