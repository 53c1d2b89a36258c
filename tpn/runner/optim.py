"""Optimisers and their schedules."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from tpn.runner.config import Optimiser
from tpn.runner.device import encode

MOMENTUM = 0.9
MUON_FROM = 32  # rows and columns


class ScheduledOptimiser:
    """torch.optim's optimisers, at a rate that is a function of the phase's progress and so has no state to save."""

    def __init__(self, module: nn.Module, config: Optimiser) -> None:
        self.config, self.weights = config, list(module.parameters())
        large = [
            each
            for each in self.weights
            if config.name == "muon" and each.dim() > 1 and min(each.flatten(1).shape) >= MUON_FROM
        ]
        others = [weight for weight in self.weights if weight not in set(large)]
        groups = [
            {"params": [weight for weight in others if weight.dim() > 1], "weight_decay": config.weight_decay},
            {"params": [weight for weight in others if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.SGD(groups, momentum=MOMENTUM, nesterov=config.name == "nesterov")
            if config.name in ("sgd", "nesterov")
            else torch.optim.AdamW(groups, fused=True),
            Muon([{"params": large}], {"weight_decay": config.weight_decay}),
        ]

    def step(self, done: int, steps: int) -> None:
        """Apply and clear the gradients of the phase's step number `done`."""
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate(self.config, done, steps)
            optimiser.step()
            optimiser.zero_grad()

    def state_dict(self) -> list[dict[str, Tensor]]:
        """Return each weight's state, in the module's order."""
        states = {weight: state for optimiser in self.optimisers for weight, state in optimiser.state.items()}
        return [states.get(weight, {}) for weight in self.weights]

    def load_state_dict(self, saved: list[dict[str, Tensor]]) -> None:
        states = dict(zip(self.weights, saved, strict=True))
        for optimiser in self.optimisers:
            for weight in (weight for group in optimiser.param_groups for weight in group["params"]):
                state = states[weight]
                if "mean" in state:  # a checkpoint of format 1
                    adam = {"step": state["count"], "exp_avg": state["mean"], "exp_avg_sq": state["square"]}
                    state = adam if isinstance(optimiser, torch.optim.AdamW) else {"momentum_buffer": state["mean"]}
                optimiser.state[weight] = {name: value.to(weight.device) for name, value in state.items()}


def learning_rate(config: Optimiser, done: int, steps: int) -> float:
    decay = {
        "linear": 1 - done / steps,
        "cosine": (1 + math.cos(math.pi * done / steps)) / 2,
        "fixmatch": math.cos(7 * math.pi * done / (16 * steps)),
        "halving": 0.5 ** (10 * done // steps),
        "constant": 1,
    }[config.schedule]
    return config.lr * decay * min(1, (done + 1) / max(1, config.warmup * steps))


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, made orthogonal (Jordan et al. 2024) and scaled to the size of Adam's steps (Liu et al. 2025).

    It works in the run's precision. PyTorch's own refuses convolutions and takes bfloat16 even where it is emulated.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            if not (state := self.state[weight]):
                state["momentum_buffer"] = torch.zeros_like(weight)
            velocity = state["momentum_buffer"].lerp_(weight.grad, 1 - MOMENTUM)
            update = encode(orthogonalise, weight.grad.lerp(velocity, MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.view(weight.shape), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Return a matrix with the same singular vectors and every singular value near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def update_average(averaged: nn.Module, model: nn.Module, decay: float, done: int) -> None:
    """Average weights and BatchNorm's statistics alike, over a ninth of the steps so far at most."""
    means, values = (
        [state.data for state in (*each.parameters(), *each.buffers()) if state.is_floating_point()]
        for each in (averaged, model)
    )
    torch.optim.swa_utils.get_ema_multi_avg_fn(min(decay, (done + 1) / (done + 10)))(means, values, None)
