"""Fitting a cosine classifier to each episode, all episodes at once."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from tpn.clusters import class_means, products, unit
from tpn.runner.config import Optimiser
from tpn.runner.optim import ScheduledOptimiser

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the support's logits, its labels and the queries' logits to `[episodes]`."""


def finetune(
    support: Tensor, one_hot: Tensor, queries: Tensor, loss: Loss, temperature: float, lr: float, steps: int
) -> Tensor:
    """The queries' logits `[episodes, queries, way]` after `steps` of Adam, from the prototypes."""
    parts, labels = [unit(part.detach()) for part in (support, queries)], one_hot.argmax(-1)
    centres = nn.Parameter(class_means(parts[0], one_hot))
    optimiser = ScheduledOptimiser(nn.ParameterList([centres]), Optimiser("adam", lr, schedule="constant"))

    def logits() -> list[Tensor]:
        weights = centres * (temperature * (centres.square().sum(-1, keepdim=True) + 1e-24).rsqrt())
        return [products(z, weights) for z in parts]

    for step in range(steps):
        with torch.enable_grad():
            known, unknown = logits()
            loss(known, labels, unknown).sum().backward()
        optimiser.step(step, steps)
    return logits()[1].detach()
