"""TPN's scores for each query on a graph of its own: the shared nodes, and that query.

With `M = D − αW`, `(I − αS)⁻¹ = D^½ M⁻¹ D^½`. A query changes the shared nodes' part of `M` only a little: it adds to
some degrees, and takes the last place among some nodes' neighbours. So that part is inverted once without any query,
and a few steps of conjugate gradients, preconditioned by the inverse, solve every query's own system exactly.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.propagate import conjugate_gradients

STEPS, TOLERANCE = 25, 1e-5


def propagate_alone(weights: Tensor, links: Tensor, seeds: Tensor, neighbours: int, alpha: Tensor | float) -> Tensor:
    """Each query's row of `F`, `[..., queries, classes]`.

    The affinities are `weights` `[..., nodes, nodes]` and `links` `[..., nodes, queries]`; `Y` is `seeds`.
    """
    neighbours = min(neighbours, weights.shape[-1] + 1)
    last_but_one, last = F.pad(weights.detach(), (0, 1)).topk(neighbours).values[..., -2:].split(1, -1)
    kept = weights >= last
    at_risk = kept & (weights < last_but_one)
    displaces = (links > last).to(links)
    shared, held_by_one, held_by_both = (
        weights * edges for edges in (kept | kept.mT, at_risk & ~kept.mT, at_risk & at_risk.mT)
    )

    def times_weights(x: Tensor) -> Tensor:
        """Column `q` times the edges that the shared nodes still have once query `q` has joined."""
        moved = displaces * x
        product: Tensor = shared @ x - held_by_one.mT @ moved - displaces * (held_by_one @ x + held_by_both @ moved)
        return product

    own_last = links.detach().topk(neighbours - 1, dim=-2).values[..., -1:, :]  # one place is the query's own
    links = links * ((links >= last) | (links >= own_last))
    degree, own_degree = times_weights(torch.ones_like(links)) + links, 1 + links.sum(-2, keepdim=True)
    inverse = torch.linalg.inv_ex((shared.sum(-1).diag_embed() - alpha * shared).detach()).inverse
    reach = conjugate_gradients(
        lambda x: degree * x - alpha * times_weights(x),
        links,
        STEPS,
        0 if torch.is_grad_enabled() else TOLERANCE,  # a training step must not wait for the host
        lambda x: inverse @ x,
    )
    pivot = own_degree - alpha - alpha**2 * (links * reach).sum(-2, keepdim=True)
    return (alpha * reach / pivot * (degree * own_degree).sqrt()).mT @ seeds
