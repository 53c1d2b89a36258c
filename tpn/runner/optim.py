"""Optimisers and their schedules.

These use PyTorch's functional updates: its optimiser classes import the compiler, which costs 150 MB and two seconds.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from tpn.runner.config import Optimiser

MOMENTUM = 0.9
MUON_FROM = 32  # rows and columns


class ScheduledOptimiser:
    """The rate is a function of the phase's progress, so the schedule has no state to save."""

    def __init__(self, module: nn.Module, config: Optimiser) -> None:
        self.config, self.weights = config, list(module.parameters())
        self.state = [
            {"mean": torch.zeros_like(weight), "square": torch.zeros_like(weight), "count": weight.new_zeros(())}
            for weight in self.weights
        ]

    @torch.no_grad()
    def step(self, done: int, steps: int) -> None:
        """Apply and clear the gradients of the phase's step number `done`."""
        lr = learning_rate(self.config, done, steps)
        learning = [
            (weight, state) for weight, state in zip(self.weights, self.state, strict=True) if weight.grad is not None
        ]
        for_adam = []
        for decays in (True, False):  # a few calls on lists, for a GPU's sake
            group = [(weight, state) for weight, state in learning if (weight.dim() > 1) == decays]
            decay = self.config.weight_decay * decays
            if group and self.config.name in ("sgd", "nesterov"):
                _sgd(group, lr, decay, nesterov=self.config.name == "nesterov")
                continue
            if group and decay:
                torch._foreach_mul_([weight for weight, _ in group], 1 - lr * decay)
            for weight, state in group:
                if self.config.name == "muon" and decays and min(weight.flatten(1).shape) >= MUON_FROM:
                    _muon(weight, state["mean"], lr)
                else:
                    for_adam.append((weight, weight.grad, state["mean"], state["square"], state["count"]))
        if for_adam:
            weights, grads, means, squares, counts = map(list, zip(*for_adam, strict=True))
            defaults: dict[str, Any] = {"beta1": MOMENTUM, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
            adamw(
                weights, grads, means, squares, [], counts, fused=True, amsgrad=False, maximize=False, lr=lr, **defaults
            )
        for weight, _ in learning:
            weight.grad = None

    def state_dict(self) -> list[dict[str, Tensor]]:
        return self.state

    def load_state_dict(self, saved: list[dict[str, Tensor]]) -> None:
        for state, values in zip(self.state, saved, strict=True):
            for name, tensor in state.items():
                tensor.copy_(values[name])


def learning_rate(config: Optimiser, done: int, steps: int) -> float:
    decay = {
        "linear": 1 - done / steps,
        "cosine": (1 + math.cos(math.pi * done / steps)) / 2,
        "fixmatch": math.cos(7 * math.pi * done / (16 * steps)),
        "halving": 0.5 ** (10 * done // steps),
        "constant": 1,
    }[config.schedule]
    return config.lr * decay * min(1, (done + 1) / max(1, config.warmup * steps))


def _sgd(group: list[Any], lr: float, decay: float, nesterov: bool) -> None:
    weights, grads, velocities = map(list, zip(*((w, w.grad, state["mean"]) for w, state in group), strict=True))
    settings: dict[str, Any] = {"momentum": MOMENTUM, "dampening": 0, "nesterov": nesterov, "maximize": False}
    sgd(weights, grads, velocities, lr=lr, weight_decay=decay, **settings)


def _muon(weight: Tensor, velocity: Tensor, lr: float) -> None:
    """Nesterov momentum, made orthogonal (Jordan et al. 2024) and scaled to the size of Adam's steps (Liu et al. 2025).

    PyTorch's own Muon refuses convolutions and works in bfloat16, which most CPUs only emulate.
    """
    assert weight.grad is not None
    velocity.lerp_(weight.grad, 1 - MOMENTUM)
    update = orthogonalise(weight.grad.lerp(velocity, MOMENTUM).flatten(1))
    weight.sub_(update.view(weight.shape), alpha=lr * 0.2 * max(update.shape) ** 0.5)


def orthogonalise(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near 1: five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
