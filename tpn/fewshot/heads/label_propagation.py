"""Zhou et al., *Learning with Local and Global Consistency*, 2004: TPN with one fixed σ, on features of unit length."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tpn.clusters import unit
from tpn.fewshot.features import Features
from tpn.fewshot.head import Head
from tpn.fewshot.heads.tpn import TPNHead


@dataclass(eq=False)
class LabelPropagation(Head):
    neighbours: int = 20
    alpha: float = 0.99
    sigma: float = 0.4
    """`W = exp(−‖z_i − z_j‖² / 2σ²)`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.propagation = TPNHead(self.neighbours, self.alpha)

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        return self.propagation.forward(self._fixed(support), one_hot, self._fixed(queries))

    def alone(self, support: Features, one_hot: Tensor, unlabelled: Features, queries: Features) -> Tensor:
        return self.propagation.alone(self._fixed(support), one_hot, self._fixed(unlabelled), self._fixed(queries))

    def _fixed(self, part: Features) -> Features:
        return Features(unit(part.vectors), torch.full_like(part.sigma, self.sigma / part.vectors.shape[-1] ** 0.5))
