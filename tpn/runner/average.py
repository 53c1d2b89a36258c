"""The running average of a model's weights."""

import torch
from torch import nn


@torch.no_grad()
def update_average(averaged: nn.Module, model: nn.Module, decay: float, done: int) -> None:
    """Weights and BatchNorm's statistics alike. The average reaches back a ninth of the steps so far at most."""
    rate = 1 - min(decay, (done + 1) / (done + 10))
    means, values = (
        [state for state in (*each.parameters(), *each.buffers()) if state.is_floating_point()]
        for each in (averaged, model)
    )
    torch._foreach_lerp_(means, values, rate)
