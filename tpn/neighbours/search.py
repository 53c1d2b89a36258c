"""Each vector's nearest neighbours among many, by cosine. Vectors are of unit length."""

import torch
from joblib import Parallel, delayed, parallel_config
from torch import Tensor

from tpn.neighbours.index import search

MOST_EXACT = 2 * 10**8  # pairs; about two seconds on a CPU
BLOCK = 2**22  # pairs at a time


def nearest(queries: Tensor, among: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Cosines and indices, `[queries, count]` each, the nearest first."""
    count = min(count, len(among))
    if len(queries) * len(among) > MOST_EXACT and min(len(queries), len(among)) > 10_000:
        return _approximate(queries, among, count)
    products = (block @ among.T for block in queries.split(max(1, BLOCK // len(among))))
    found = [each.topk(count) if count > 1 else each.max(1, keepdim=True) for each in products]
    return torch.cat([each.values for each in found]), torch.cat([each.indices for each in found])


def nearest_others(z: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return what `nearest` does for `z` among itself, but without each vector's own place."""
    cosines, indices = nearest(z, z, count + 1)
    # A copy can come before the vector itself, and then trades places with it.
    return cosines[:, 1:], torch.where(indices == torch.arange(len(z))[:, None], indices[:, :1], indices)[:, 1:]


def _approximate(queries: Tensor, among: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """In a process without torch: on macOS, faiss and torch each bring an OpenMP library, and the two crash."""
    vectors = among.float().numpy()
    job = delayed(search)(vectors if queries is among else queries.float().numpy(), vectors, count)
    # An idle worker would otherwise hold its memory, and keep a child process from ending, for five minutes.
    with parallel_config("loky", inner_max_num_threads=torch.get_num_threads(), idle_worker_timeout=5):
        ((cosines, indices),) = Parallel(2)([job])  # with one worker, joblib would stay in this process
    return torch.from_numpy(cosines).to(queries), torch.from_numpy(indices)
