"""Hu et al., *Leveraging the Feature Distribution in Transfer-based Few-Shot Learning*, 2021.

On features of unit length, repeat: `q` = `exp(−λ ‖z_i − μ_c‖²)`, scaled until each query's row adds up to 1 and every
class gets the same share; then move `μ_c` part of the way to the mean of support and queries under `q`.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from tpn.clusters import class_means, nearness, unit_nodes
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.plugins import Count, Weight

MOST_SCALINGS, TOLERANCE = 1000, 1e-4


@dataclass(eq=False)
class PTMAP(Head):
    kind = "assumes equal counts"
    power: Weight = 1.0
    """Of the power transform. The paper's 0.5 is for raw features; pooled ones have had their root taken."""
    temperature: Weight = 10.0
    rate: Weight = 0.2
    steps: Count = 10

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        parts = (
            x if self.power == 1 else x.abs().pow(self.power).copysign(x) for x in (support.vectors, queries.vectors)
        )
        z = unit_nodes(*parts)
        known, unknown = z.tensor_split([one_hot.shape[-2]], -2)
        centres = class_means(known, one_hot)
        for _ in range(self.steps):
            q = equal_shares(self.temperature * nearness(unknown, centres))
            centres = centres.lerp(class_means(z, torch.cat([one_hot, q], -2)), self.rate)
        return equal_shares(self.temperature * nearness(unknown, centres))

    def trained_scores(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        return self.forward(support, one_hot, queries).log()


def equal_shares(logits: Tensor) -> Tensor:
    """Sinkhorn's scaling of `exp(logits)`, `[..., queries, way]`."""
    kernel = logits.mT.softmax(-2).clamp(min=1e-30).contiguous()
    way, queries = kernel.shape[-2:]
    boost = torch.ones_like(kernel[..., :1])
    for _ in range(MOST_SCALINGS):
        rows = 1 / (boost * kernel).sum(-2, keepdim=True)
        earlier, boost = boost, queries / way / (kernel * rows).sum(-1, keepdim=True)
        if (boost / earlier - 1).abs().max() < TOLERANCE:
            break
    return (boost * kernel * rows).mT
