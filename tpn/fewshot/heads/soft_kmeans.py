"""Ren et al., *Meta-Learning for Semi-Supervised Few-Shot Classification*, 2018, on features of unit length.

From the prototypes, repeat: `q_ic = softmax_c(−τ ‖z_i − μ_c‖²)`, then `μ_c` = the mean of all the nodes under `q`.
"""

from dataclasses import dataclass

from torch import Tensor

from tpn.clusters import Clustering, centred, nearness, unit_nodes
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.plugins import Count, Weight


@dataclass(eq=False)
class SoftKMeans(Head):
    temperature: Weight = 15.0
    steps: Count = 3

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        z = unit_nodes(*centred(support.vectors, one_hot, queries.vectors))
        return self.temperature * nearness(z[..., one_hot.shape[-2] :, :], self._centres(z, one_hot))

    def alone(self, support: Features, one_hot: Tensor, unlabelled: Features, queries: Features) -> Tensor:
        z, count = unit_nodes(*centred(support.vectors, one_hot, unlabelled.vectors, queries.vectors)), queries.count
        return self.temperature * nearness(z[..., -count:, :], self._centres(z[..., :-count, :], one_hot))

    def _centres(self, z: Tensor, one_hot: Tensor) -> Tensor:
        return Clustering(self.temperature, shrinkage=0, crowding=0, steps=self.steps).fit(z, one_hot)[0]
