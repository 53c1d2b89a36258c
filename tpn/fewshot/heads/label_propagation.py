"""Zhou et al., *Learning with Local and Global Consistency*, 2004: TPN with one fixed σ, on features of unit length."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tpn.clusters import centred, unit
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.fewshot.heads.tpn import TPNHead
from tpn.plugins import Count, Weight


@dataclass(eq=False)
class LabelPropagation(Head):
    neighbours: Count = 10
    alpha: Weight = 0.9
    sigma: Weight = 0.4
    """`W = exp(−‖z_i − z_j‖² / 2σ²)`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.propagation = TPNHead(self.neighbours, self.alpha)

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        known, unknown = self.with_fixed_sigma(support, one_hot, queries)
        return self.propagation.forward(known, one_hot, unknown)

    def alone(self, support: Features, one_hot: Tensor, unlabelled: Features, queries: Features) -> Tensor:
        known, *unknown = self.with_fixed_sigma(support, one_hot, unlabelled, queries)
        return self.propagation.alone(known, one_hot, *unknown)

    def with_fixed_sigma(self, support: Features, one_hot: Tensor, *others: Features) -> list[Features]:
        parts = centred(support.vectors, one_hot, *(part.vectors for part in others))
        return [Features(unit(z), torch.full_like(z[..., 0], self.sigma / z.shape[-1] ** 0.5)) for z in parts]
