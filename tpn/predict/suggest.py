"""Which samples are most worth labelling next."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.neighbours.space import spread_out
from tpn.products import fast_products

COUNT = 20
MOST_CANDIDATES, MOST_ANSWERED = 1200, 500  # that are looked at. Doubtful candidates are drawn more often.
REACH = 0.05  # An answer says much of about this share of the candidates.
NOVELTY = 0.5  # the doubt that being far from every answer adds


def doubts(probabilities: Tensor, unlike: np.ndarray) -> np.ndarray:
    """Return `[samples]`, from 0 to 1: how near the runner-up is."""
    best, second = F.pad(probabilities, (0, 1)).topk(2).values.T.numpy()
    return np.where(unlike, 1, 1 - best + second)


@fast_products()
def suggest(
    embedding: Callable[[np.ndarray], Tensor], doubt: np.ndarray, rows: np.ndarray, answered: np.ndarray, count: int
) -> list[int]:
    """Choose from `rows`, one by one, the sample with the most `doubt` around it that earlier choices leave.

    `embedding` gives the vectors of any rows. Where all doubts are equal, the choices are the clusters' centres.
    """
    if not len(rows):
        return []
    luck = np.random.default_rng(0).exponential(size=len(rows)) / (doubt[rows] + 0.1)
    rows = rows[np.argsort(luck)[: max(MOST_CANDIDATES, count)]]
    z = embedding(rows).float()
    open_doubt, squares = torch.from_numpy(doubt[rows]).float(), _squared_distances(z, z)
    sample = squares[:: 1 + len(z) // 100]
    scale = torch.cat([sample[sample > 1e-5 * sample.max()], sample.max()[None]]).quantile(REACH) + 1e-12
    reach = squares.div_(-scale).clamp_(min=-30).exp_()
    if len(answered):
        known = embedding(answered[spread_out(len(answered), MOST_ANSWERED)]).float()
        open_doubt = open_doubt + NOVELTY * (1 - torch.exp(-_squared_distances(z, known).amin(1) / scale))
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        gains = open_doubt * (reach @ open_doubt)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        open_doubt = open_doubt * (1 - reach[chosen[-1]])
    return [int(row) for row in rows[chosen]]


def _squared_distances(first: Tensor, second: Tensor) -> Tensor:
    return torch.addmm(second.square().sum(1), first, second.T, alpha=-2).add_(first.square().sum(1)[:, None]).relu_()
