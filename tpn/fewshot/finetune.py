"""Fitting a cosine classifier to each episode, all episodes at once."""

from collections.abc import Callable

import torch
from torch import Tensor

from tpn.clusters import class_means, products, unit

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the support's logits, its labels and the queries' logits to `[episodes]`."""


def finetune(
    support: Tensor, one_hot: Tensor, queries: Tensor, loss: Loss, temperature: float, lr: float, steps: int
) -> Tensor:
    """The queries' logits `[episodes, queries, way]` after `steps` of Adam, from the prototypes."""
    parts, labels = [unit(support), unit(queries)], one_hot.argmax(-1)
    start = class_means(parts[0], one_hot)
    centres = start.detach().clone().requires_grad_()
    optimiser = torch.optim.Adam([centres], lr, fused=True)

    def logits(z: Tensor, centres: Tensor) -> Tensor:
        return products(z, centres * (temperature * (centres.square().sum(-1, keepdim=True) + 1e-24).rsqrt()))

    for _ in range(steps):
        with torch.enable_grad():
            known, unknown = (logits(z.detach(), centres) for z in parts)
            (centres.grad,) = torch.autograd.grad(loss(known, labels, unknown).sum(), centres)
        optimiser.step()
    return logits(parts[1], start + (centres - start).detach())  # An encoder learns through all but the steps.
