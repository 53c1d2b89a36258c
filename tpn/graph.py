"""The nearest-neighbour graph of TPN. Every function takes any leading axes, such as `[episodes]`."""

import torch
from torch import Tensor

SMALLEST_SIGMA = 1e-6


def affinity(vectors: Tensor, sigma: Tensor) -> Tensor:
    """`W_ij = exp(−½ · mean_d (f_i/σ_i − f_j/σ_j)²)` for `[..., nodes, dim]` and `[..., nodes]`."""
    scale = vectors.shape[-1] ** -0.5 / sigma.abs().clamp(min=SMALLEST_SIGMA).copysign(sigma.detach())
    gram = (vectors @ vectors.mT) * (scale[..., :, None] * scale[..., None, :])
    halves = -0.5 * gram.diagonal(dim1=-2, dim2=-1)  # from the same sums, so that a node is at exactly zero from itself
    return torch.add(halves[..., :, None], halves[..., None, :]).add_(gram).clamp_(max=0).exp_()


def keep_nearest(weights: Tensor, neighbours: int) -> Tensor:
    """Keep each row's largest weights, the diagonal among them, and an edge if either end kept it.

    Weights that tie for the last place are all kept: choosing among them would make the order of the nodes matter.
    """
    largest = weights.detach().topk(min(neighbours, weights.shape[-1]), sorted=False).values
    kept = weights >= largest.amin(-1, keepdim=True)
    return weights * (kept | kept.mT)


def normalise(weights: Tensor) -> Tensor:
    """`S = D^-½ W D^-½`. A node with no edges keeps a row of zeros."""
    scale = inverse_root(weights.sum(-1))
    return (weights * scale[..., :, None]).mul_(scale[..., None, :])


def inverse_root(degree: Tensor) -> Tensor:
    return torch.where(degree > 0, degree, 1).rsqrt()
