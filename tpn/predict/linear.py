"""The linear classifier on propagated features: `[dim, classes]` weights, from unit vectors and their labels."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import class_means
from tpn.losses import cross_entropy

RIDGE = 1.0
ROUNDS, TEMPERATURE = 2, 20.0  # of self-training
MOST_HELD_OUT = 1000
HANDICAP = 0.6  # a held-out example has one fewer of its class to go by, and no self-training
DOUBT = 0.3  # the prior's deviation, for the factor by which the examples may temper the probabilities


def self_trained(z: Tensor, examples: Tensor, one_hot: Tensor, pool: Tensor) -> Tensor:
    """The mean of what the `pool`, a mask of `z`, gives each class counts as one more example."""
    targets, classes = (each - 1 / one_hot.shape[1] for each in (one_hot, torch.eye(one_hot.shape[1]).to(z)))
    weights = ridge(examples, targets)
    for _ in range(ROUNDS):
        q = (z @ (TEMPERATURE * weights)).softmax(1).mul_(pool[:, None])
        q = F.normalize(q.mul_(q.sum(0) + 1), p=1)  # by the classes' shares, or an absent class would claim a part
        trust = (q.sum(0) / (q.sum(0) + 1)).sqrt()[:, None]
        weights = ridge(torch.cat([examples, trust * class_means(z, q)]), torch.cat([targets, trust * classes]))
    return weights


def calibrated(weights: Tensor, z: Tensor, examples: Tensor, one_hot: Tensor) -> Tensor:
    """Scaled to give logits: as sure as is right on good features, or less if these are not as good.

    The figures for good features were fitted on DINOv2's of CIFAR-100.
    """
    classes, top = one_hot.shape[1], _mean_top(z @ weights)
    usual_top = 2.5 + 1.4 * math.log(classes)
    trust = _trust_held_out(examples, one_hot, usual_top)
    if one_hot.sum(0).median() < 2:  # too few to hold out, so ask whether the rest score as the examples do
        trust = min(trust, float(top / _mean_top(examples @ weights) / (0.85 - 0.4 / classes)) ** 3)
    return weights * trust * usual_top / top


def _trust_held_out(examples: Tensor, one_hot: Tensor, usual_top: float) -> float:
    """The factor on the logits, up to 1, that best predicts each example from the others."""
    step = -(-len(examples) // MOST_HELD_OUT)
    examples, one_hot = examples[::step], one_hot[::step]
    targets, has_another = one_hot - 1 / one_hot.shape[1], one_hot @ one_hot.sum(0) > 1
    if not has_another.any():
        return 1
    hat = examples @ ridge(examples, torch.eye(len(examples)).to(examples))
    own = hat.diagonal()[:, None]
    held_out = ((hat @ targets - own * targets) / (1 - own))[has_another]
    logits, labels = held_out * usual_top / _mean_top(held_out), one_hot.argmax(1)[has_another]
    costs = {
        factor / 20: float(cross_entropy(factor / 20 * logits, labels).sum()) + ((factor / 20 - 1) / DOUBT) ** 2 / 2
        for factor in range(1, 21)
    }
    return min(1, min(costs, key=costs.__getitem__) / HANDICAP)


def ridge(x: Tensor, targets: Tensor) -> Tensor:
    """`(XᵀX + λI)⁻¹ XᵀY`, by the smaller of its two forms."""
    penalty = RIDGE * torch.eye(min(x.shape), dtype=x.dtype)
    if len(x) < x.shape[1]:
        return x.T @ torch.cholesky_solve(targets, torch.linalg.cholesky(x @ x.T + penalty))
    return torch.cholesky_solve(x.T @ targets, torch.linalg.cholesky(x.T @ x + penalty))


def _mean_top(scores: Tensor) -> Tensor:
    return scores.amax(1).mean().clamp(min=1e-6)
