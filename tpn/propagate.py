"""The linear solvers. Propagation is that of Zhou et al., *Learning with Local and Global Consistency*, 2004."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Linear = Callable[[Tensor], Tensor]


def propagate(graph: Tensor, seeds: Tensor, alpha: Tensor | float) -> Tensor:
    """`F = (I − αS)⁻¹ Y` for a normalised graph `[..., nodes, nodes]`, `Y` `[..., nodes, classes]` and `0 ≤ α < 1`."""
    system = -alpha * graph
    system.diagonal(dim1=-2, dim2=-1).add_(1)
    # The system is positive definite. The `_ex` form does not make a GPU wait for the host to check that.
    return torch.cholesky_solve(seeds, torch.linalg.cholesky_ex(system).L)


def propagate_sparse(times_graph: Linear, z: Tensor, alpha: float, tolerance: float = 1e-2) -> Tensor:
    """`propagate`, to about `tolerance`, for `[nodes, dim]` on a graph that is given only by its product with that."""

    def system(x: Tensor) -> Tensor:
        return torch.sub(x, around := times_graph(x), alpha=alpha, out=around)

    result, columns = torch.empty_like(z), max(32, 2**18 // len(z))  # The solver holds several copies of these.
    for part, solved in zip(z.split(columns, 1), result.split(columns, 1), strict=True):
        solved[:] = conjugate_gradients(system, part.contiguous(), steps=100, tolerance=tolerance)
    return result


def propagate_alone(weights: Tensor, links: Tensor, seeds: Tensor, neighbours: int, alpha: Tensor | float) -> Tensor:
    """Return each query's row of `F`, `[..., queries, classes]`, on a graph of the shared nodes and that query alone.

    With `M = D − αW`, `(I − αS)⁻¹ = D^½ M⁻¹ D^½`. A query changes the shared nodes' part of `M` only a little: it adds
    to some degrees, and takes the last place among some nodes' neighbours. So that part is inverted once, and a few
    steps of conjugate gradients, preconditioned by the inverse, solve every query's own system exactly.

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
        25,
        0 if torch.is_grad_enabled() else 1e-5,  # a training step must not wait for the host
        lambda x: inverse @ x,
    )
    pivot = own_degree - alpha - alpha**2 * (links * reach).sum(-2, keepdim=True)
    return (alpha * reach / pivot * (degree * own_degree).sqrt()).mT @ seeds


def ridge(x: Tensor, targets: Tensor, penalty: float = 1.0) -> Tensor:
    """Return `(XᵀX + λI)⁻¹ XᵀY` for `[..., rows, dim]` and `[..., rows, columns]`, by the smaller of its two forms."""
    diagonal = penalty * torch.eye(min(x.shape[-2:]), dtype=x.dtype, device=x.device)
    if x.shape[-2] < x.shape[-1]:
        return x.mT @ torch.cholesky_solve(targets, torch.linalg.cholesky_ex(x @ x.mT + diagonal).L)
    return torch.cholesky_solve(x.mT @ targets, torch.linalg.cholesky_ex(x.mT @ x + diagonal).L)


def conjugate_gradients(
    system: Linear, target: Tensor, steps: int, tolerance: float = 0.0, precondition: Linear = lambda x: x
) -> Tensor:
    """Solves `system(x) = target`, `[..., nodes, columns]`, for a positive definite system. Columns are independent.

    With a `tolerance` it stops once every residual has shrunk by that factor.
    """

    @torch.no_grad()
    def solve(target: Tensor) -> Tensor:
        scale = target.abs().amax(-2, keepdim=True).clamp(min=1e-30)  # the squares of a small column would underflow
        x, residual, scratch = torch.zeros_like(target), target / scale, torch.empty_like(target)

        def dot(first: Tensor, second: Tensor) -> Tensor:  # in place, like the rest: these can be gigabytes
            return torch.mul(first, second, out=scratch).sum(-2, keepdim=True)

        direction = precondition(residual).clone()
        size = first = dot(residual, direction)
        floor = first * torch.finfo(x.dtype).eps ** 2 + 1e-30  # a solved column then stays where it is
        for _ in range(steps):
            change = system(direction)
            length = size / (dot(direction, change) + floor)
            x.addcmul_(length, direction)
            guess = precondition(residual.addcmul_(-length, change))
            earlier, size = size, dot(residual, guess)
            if tolerance and (size <= tolerance**2 * first).all():
                break
            torch.addcmul(guess, size / (earlier + floor), direction, out=direction)
        return x.mul_(scale)

    x = solve(target)
    if torch.is_grad_enabled() and (residual := target - system(x)).requires_grad:
        residual.register_hook(solve)  # the gradient is that of the solution, not of the steps towards it
        return x + (residual - residual.detach())
    return x
