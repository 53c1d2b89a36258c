"""Boudiaf et al., *Transductive Information Maximization for Few-Shot Learning*, 2020.

A cosine classifier starts at the prototypes and minimises `λ · CE(support) + γ · mean H(p) − H(mean p)`.
"""

from dataclasses import dataclass

from torch import Tensor

from tpn.encoders.features import Features
from tpn.fewshot.finetune import finetune
from tpn.fewshot.head import Head
from tpn.losses import cross_entropy, entropy, marginal_entropy
from tpn.plugins import Count, Weight


@dataclass(eq=False)
class TIM(Head):
    kind = "assumes equal counts"
    support_weight: Weight = 0.1
    entropy_weight: Weight = 0.1
    temperature: Weight = 7.0
    lr: Weight = 0.002
    steps: Count = 50

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        def loss(known: Tensor, labels: Tensor, p: Tensor) -> Tensor:
            fit = self.support_weight * cross_entropy(known, labels).mean(-1)
            return fit + self.entropy_weight * entropy(p).mean(-1) - marginal_entropy(p)

        return finetune(support.vectors, one_hot, queries.vectors, loss, self.temperature, self.lr, self.steps)
