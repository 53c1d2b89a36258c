"""Turning the scores of the linear classifier into probabilities that are as sure as they are right."""

import math

import torch
from torch import Tensor

from tpn.losses import cross_entropy
from tpn.propagate import ridge

MOST_HELD_OUT = 1000
HANDICAP = 0.6  # a held-out example has one fewer of its class to go by, and no self-training
DOUBT = 0.3  # the prior's deviation, for the factor by which the examples may temper the probabilities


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


def _mean_top(scores: Tensor) -> Tensor:
    return scores.amax(1).mean().clamp(min=1e-6)
