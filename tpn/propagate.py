"""Closed-form label propagation. Zhou et al., *Learning with Local and Global Consistency*, 2004."""

from collections.abc import Callable

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]


def propagate(graph: Tensor, seeds: Tensor, alpha: Tensor | float) -> Tensor:
    """`F = (I − αS)⁻¹ Y` for a normalised graph `[..., nodes, nodes]`, `Y` `[..., nodes, classes]` and `0 ≤ α < 1`."""
    system = torch.eye(graph.shape[-1], dtype=graph.dtype, device=graph.device) - alpha * graph
    # The system is positive definite. The `_ex` form does not make a GPU wait for the host to check that.
    return torch.cholesky_solve(seeds, torch.linalg.cholesky_ex(system).L)


def conjugate_gradients(
    system: Linear, target: Tensor, steps: int, tolerance: float = 0.0, precondition: Linear = lambda x: x
) -> Tensor:
    """Solves `system(x) = target`, `[..., nodes, columns]`, for a positive definite system. Columns are independent.

    With a `tolerance` it stops once every residual has shrunk by that factor.
    """

    @torch.no_grad()
    def solve(target: Tensor) -> Tensor:
        scale = target.abs().amax(-2, keepdim=True).clamp(min=1e-30)  # the squares of a small column would underflow
        x, residual = torch.zeros_like(target), target / scale
        direction = precondition(residual)
        size = first = _dot(residual, direction)
        floor = first * torch.finfo(x.dtype).eps ** 2 + 1e-30  # a solved column then stays where it is
        for _ in range(steps):
            change = system(direction)
            length = size / (_dot(direction, change) + floor)
            x, residual = x.addcmul_(length, direction), residual.addcmul(-length, change)
            guess = precondition(residual)
            earlier, size = size, _dot(residual, guess)
            if tolerance and (size <= tolerance**2 * first).all():
                break
            direction = guess.addcmul(size / (earlier + floor), direction)
        return x.mul_(scale)

    x = solve(target)
    if torch.is_grad_enabled() and (residual := target - system(x)).requires_grad:
        residual.register_hook(solve)  # the gradient is that of the solution, not of the steps towards it
        return x + (residual - residual.detach())
    return x


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(-2, keepdim=True)
