"""Closed-form label propagation. Zhou et al., *Learning with Local and Global Consistency*, 2004."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Linear = Callable[[Tensor], Tensor]
NODES_A_TERM = 25


def propagate(graph: Tensor, seeds: Tensor, alpha: Tensor | float) -> Tensor:
    """`F = (I − αS)⁻¹ Y` for a normalised graph `[..., nodes, nodes]`, `Y` `[..., nodes, classes]` and `0 ≤ α < 1`."""
    system = -alpha * graph
    system.diagonal(dim1=-2, dim2=-1).add_(1)
    # The system is positive definite. The `_ex` form does not make a GPU wait for the host to check that.
    return torch.cholesky_solve(seeds, torch.linalg.cholesky_ex(system).L)


def propagate_features(graph: Tensor, z: Tensor, alpha: Tensor | float) -> Tensor:
    """`propagate`, for vectors that are all of one size. On a large graph with a small α, `Σ (αS)ᵏ Z` is faster."""
    if torch.is_grad_enabled() or torch.compiler.is_compiling() or not graph.is_cpu or not alpha:
        return propagate(graph, z, alpha)
    nodes, terms = graph.shape[-1], int(math.log(torch.finfo(z.dtype).eps) / math.log(alpha))
    if nodes < NODES_A_TERM * terms:
        return propagate(graph, z, alpha)
    rows, columns = (graph := graph.flatten(0, -2)).nonzero().T.contiguous()
    edges, starts = alpha * graph[rows, columns], torch.searchsorted(rows, torch.arange(len(graph)))
    others, total = rows - rows % nodes + columns, z.flatten(0, -2)
    for _ in range(terms):
        total = F.embedding_bag(others, total, starts, mode="sum", per_sample_weights=edges).add_(z.flatten(0, -2))
    return total.view_as(z)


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
