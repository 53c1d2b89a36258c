"""Liu et al., *Learning to Propagate Labels: Transductive Propagation Network for Few-shot Learning*, ICLR 2019.

`F = (I − αS)⁻¹ Y`, on the graph of support and queries with each image's learned σ.
"""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from tpn.encoders.features import Features
from tpn.fewshot.head import GraphHead
from tpn.graph import affinity, keep_nearest, normalise
from tpn.propagate import propagate, propagate_alone


@dataclass(eq=False)
class TPNHead(GraphHead):
    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        return self.trained_scores(support, one_hot, queries)[..., one_hot.shape[-2] :, :]

    def trained_scores(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        seeds = F.pad(one_hot, (0, 0, 0, queries.count))
        return propagate(self.graph(Features.join([support, queries])), seeds, self.spread)

    def graph(self, nodes: Features) -> Tensor:
        return normalise(keep_nearest(affinity(nodes.vectors, nodes.sigma), self.neighbours))

    def alone(self, support: Features, one_hot: Tensor, unlabelled: Features, queries: Features) -> Tensor:
        nodes = Features.join([support, unlabelled, queries])
        seeds = F.pad(one_hot, (0, 0, 0, unlabelled.count))
        shared = seeds.shape[-2]
        weights = affinity(nodes.vectors, nodes.sigma)[..., :shared, :]
        return propagate_alone(weights[..., :shared], weights[..., shared:], seeds, self.neighbours, self.spread)
