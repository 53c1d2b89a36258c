"""How sure to be: a first guess from the examples' distances, corrected by how well they predict one another."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tpn.clusters import unit
from tpn.graph import PENALTY
from tpn.neighbours.space import Space, spread_out

EVEN_ODDS, SLOPE = 0.97, 0.04  # of the curve from `Distances.remoteness` to accuracy
MOST_EXPECTED, MOST_EXPECTED_OF_ONE = 0.98, 0.9  # With one example a class, nothing can check it.
DOUBT = 0.5  # the first guess's deviation, in the log of the temperature
HANDICAP = 1.1  # A held-out example has one fewer of its class to go by, and no self-training.
TEMPERATURES = torch.logspace(-0.5, 2, 51)
MOST_NUMBERS = 2**20  # in the search for a temperature


class Distances(NamedTuple):
    """Between a collection and its examples. All are ratios, so they mean the same on any features."""

    remoteness: Tensor
    """`[examples]`: the usual distance from an image to an example, over that from this example to another class's."""
    gap: float
    """The distance from the examples to their nearest images, over that between images. It is 1 if they are alike."""
    outside: float
    """The same over the distance between any two images, which bursts do not shorten."""

    @classmethod
    def of(cls, space: Space, labels: np.ndarray, examples: np.ndarray, pool: np.ndarray) -> "Distances":
        """`examples` and `pool` are some of the labelled and some of the unlabelled samples."""
        if not len(pool):
            return cls(torch.zeros(1), 1, 0)
        # As they came, since damping draws neighbours together, and in a small collection the more so.
        u, others = (unit(torch.from_numpy(space.vectors[rows])) for rows in (examples, pool))
        y, known = torch.from_numpy(labels[examples]), torch.from_numpy(labels >= 0)
        between = (1 - u @ u.T).masked_fill(y[:, None] == y, 2).amin(1)
        across, spread = 1 - others @ u.T, 1 - others.mean(0).square().sum()
        in_graph = space.distances[examples].masked_fill(known[space.neighbours[examples]], 2).amin(1)
        to_pool = (1 - space.nodes[examples] @ space.nodes[pool].T).amin(1).minimum(in_graph)
        return cls(
            across.amin(1).quantile(0.5) / (between + 1e-6),
            float(to_pool.quantile(0.25) / (space.distances[pool, 0].median() + 1e-6)),
            float(across.amin(0).quantile(0.25) / (spread + 1e-6)),
        )

    @property
    def is_foreign(self) -> bool:
        """Whether the collection is of another kind than the examples, as from another camera or laboratory."""
        return self.gap > 1.6 and float(self.remoteness.quantile(0.5)) > (0.8 if self.outside > 1 else 0.92)

    def expected_accuracy(self, counts: np.ndarray) -> float:
        """Return nearly 1 if the images are much nearer to an example than the classes are to each other.

        `counts` are those of each class's examples.
        """
        share = float(((EVEN_ODDS - self.remoteness) / SLOPE).sigmoid().mean())
        most = MOST_EXPECTED if np.median(counts) > 1 else MOST_EXPECTED_OF_ONE
        return min(most, share + (1 - share) / len(counts))


def held_out_scores(x: Tensor, one_hot: Tensor, count: int) -> Tensor:
    """Return `[count, classes]`: what a ridge classifier of all the other rows gives each of the first rows of `x`."""
    targets = one_hot - one_hot.mean(1, keepdim=True)
    if len(x) < x.shape[1]:
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(x @ x.T + PENALTY * torch.eye(len(x))))[:count]
        return targets[:count] - inverse @ targets / inverse.diagonal()[:, None]
    solved = torch.cholesky_solve(x[:count].T, torch.linalg.cholesky(x.T @ x + PENALTY * torch.eye(x.shape[1]))).T
    own = (solved * x[:count]).sum(1, keepdim=True)
    return (solved @ (x.T @ targets) - own * targets[:count]) / (1 - own)


def temperature_for(accuracy: float, scores: Tensor, hints: Tensor) -> float:
    """Return the factor on `scores` `[samples, classes]` at which, with `hints` added, the mean confidence is that."""
    confidences = _tempered(scores, hints)[0].exp().amax(2).mean(1)
    # Of the factors that fit, the largest: against confident hints, a small one would fit too.
    return (
        float(TEMPERATURES[(confidences <= confidences.min().clamp(min=accuracy)).nonzero()[-1]]) if len(scores) else 1
    )


def corrected_temperature(guess: float, held_out: Tensor, hints: Tensor, labels: Tensor) -> float:
    """Return the likeliest factor, given the `guess` and the `held_out` scores of examples with those `labels`."""
    log_p, rows = _tempered(HANDICAP * held_out, hints)
    likelihood = log_p[:, torch.arange(len(rows)), labels[rows]].clamp(min=-6).sum(1)  # An example may be mislabelled.
    return float(TEMPERATURES[(likelihood - ((TEMPERATURES / guess).log() / DOUBT) ** 2 / 2).argmax()])


def _tempered(scores: Tensor, hints: Tensor) -> tuple[Tensor, np.ndarray]:
    """Return the log-probabilities `[temperatures, rows, classes]` of some rows, and those rows."""
    rows = spread_out(len(scores), min(400, max(20, MOST_NUMBERS // (len(TEMPERATURES) * scores.shape[1]))))
    return (TEMPERATURES[:, None, None] * scores[rows] + hints[rows]).log_softmax(2), rows
