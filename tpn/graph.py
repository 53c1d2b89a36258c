"""Graphs of nearest neighbours: that of TPN, and a fixed one for any features.

Every function takes any leading axes, such as `[episodes]`.
"""

import torch
from torch import Tensor

SMALLEST_SIGMA = 1e-6
NEIGHBOURS, ALPHA = 8, 0.8  # of the fixed graph, like the rest
DAMPING, DAMPING_NEIGHBOURS = 0.5, 3
SHARPNESS = 3.5  # An edge of the usual length weighs exp(−3.5).
PENALTY = 0.3  # of a ridge classifier on the features that it propagates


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


def cosines_to_others(u: Tensor) -> Tensor:
    """Return `[..., nodes, nodes]` for vectors of unit length, with each one's cosine to itself below all the rest."""
    return u @ u.mT - 4 * torch.eye(u.shape[-2]).to(u)


def damping(differences: Tensor, rank: int) -> Tensor:
    """Return `A` `[..., dim, dim]`, a partial whitening of `differences` `[..., pairs, dim]` between neighbours.

    Neighbours mostly share a class, so what they differ in, such as pose or lighting, says little about it.
    """
    # A stray image is far from its neighbours, and what sets it apart must not be damped.
    lengths = differences.norm(dim=-1, keepdim=True) + 1e-12
    differences = differences * (lengths.quantile(0.75, -2, keepdim=True) / lengths).clamp(max=1) ** 2
    scatter = differences.mT @ differences
    trace, identity = scatter.diagonal(dim1=-2, dim2=-1).sum(-1), torch.eye(scatter.shape[-1]).to(scatter)
    factor = torch.linalg.cholesky_ex(identity + DAMPING * rank * scatter / (trace[..., None, None] + 1e-12)).L
    inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=False)
    return inverse.mT


def edge_weights(cosines: Tensor, usual_distance: Tensor) -> Tensor:
    """Return the weights of edges with these `cosines`. A distance is `1 − cosine`."""
    return torch.exp(-SHARPNESS * ((1 - cosines) / usual_distance.clamp(min=1e-6)).clamp(0, 15))
