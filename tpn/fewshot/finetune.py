"""Fitting a cosine classifier to each episode, all episodes at once."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from tpn.clusters import class_means, unit
from tpn.runner.config import Optimiser
from tpn.runner.optim import ScheduledOptimiser

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the support's logits, its labels and the queries' logits to `[episodes]`."""


def finetune(
    support: Tensor, members: Tensor, queries: Tensor, loss: Loss, temperature: float, lr: float, steps: int
) -> Tensor:
    """The queries' logits `[episodes, queries, way]` after `steps` of Adam, from the prototypes."""
    z, labels = unit(torch.cat([support, queries], -2)).detach(), members.argmax(-1)
    centres = nn.Parameter(class_means(z[..., : labels.shape[-1], :], members))
    optimiser = ScheduledOptimiser(nn.ParameterList([centres]), Optimiser("adam", lr, schedule="constant"))

    def logits() -> tuple[Tensor, ...]:
        cosines = centres @ z.mT / torch.linalg.vector_norm(centres, dim=-1, keepdim=True).clamp(min=1e-12)
        return tuple((temperature * cosines).mT.tensor_split([labels.shape[-1]], -2))

    for step in range(steps):
        with torch.enable_grad():
            known, unknown = logits()
            loss(known, labels, unknown).sum().backward()
        optimiser.step(step, steps)
    return logits()[1].detach()
