"""Features are smoothed over TPN's graph, then clustered with class shares that are estimated, not assumed."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tpn.clusters import class_means, nearness, unit, unit_nodes
from tpn.fewshot.features import Features
from tpn.fewshot.head import GraphHead
from tpn.graph import affinity, keep_nearest, normalise
from tpn.propagate import propagate


@dataclass(eq=False)
class GraphKMeans(GraphHead):
    neighbours: int = 10
    alpha: float = 0.5
    temperature: float = 10.0
    steps: int = 6

    def forward(self, support: Features, members: Tensor, queries: Features) -> Tensor:
        nodes = Features.join([support, queries])
        graph = normalise(keep_nearest(affinity(nodes.vectors, nodes.sigma), self.neighbours))
        z = unit(propagate(graph, unit_nodes(nodes.vectors), self.spread))
        known, unknown = z.tensor_split([members.shape[-2]], -2)
        logits = self.temperature * nearness(unknown, class_means(known, members))
        for _ in range(self.steps):
            q = logits.softmax(-1)
            logits = self.temperature * nearness(unknown, class_means(z, torch.cat([members, q], -2)))
            logits = logits + 0.5 * (q.sum(-2, keepdim=True) + 3).log()
        return logits
