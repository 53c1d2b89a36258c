"""Snell et al., *Prototypical Networks for Few-shot Learning*, 2017: the nearest of the support's class means."""

from dataclasses import dataclass

from torch import Tensor

from tpn.clusters import class_means, nearness
from tpn.encoders.features import Features
from tpn.fewshot.head import Head


@dataclass(eq=False)
class Prototypes(Head):
    kind = "inductive"

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        return nearness(queries.vectors, class_means(support.vectors, one_hot))
