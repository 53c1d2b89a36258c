"""Veilleux et al., *Realistic Evaluation of Transductive Few-Shot Learning*, 2021.

TIM with Tsallis's entropy, which lets the classes' shares stray far from equal:
`λ · CE(support) + mean H_α(p) − H_α(mean p)`.
"""

from dataclasses import dataclass

from torch import Tensor

from tpn.clusters import centred
from tpn.encoders.features import Features
from tpn.fewshot.finetune import finetune
from tpn.fewshot.head import Head
from tpn.losses import cross_entropy, marginal, tsallis_entropy
from tpn.plugins import Count, Weight


@dataclass(eq=False)
class AlphaTIM(Head):
    alpha: Weight = 3.0
    support_weight: Weight = 0.1
    temperature: Weight = 6.0
    lr: Weight = 0.002
    steps: Count = 50

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        def loss(known: Tensor, labels: Tensor, p: Tensor) -> Tensor:
            fit = self.support_weight * cross_entropy(known, labels).mean(-1)
            return fit + tsallis_entropy(p, self.alpha).mean(-1) - tsallis_entropy(marginal(p), self.alpha)

        known, unknown = centred(support.vectors, one_hot, queries.vectors)
        return finetune(known, one_hot, unknown, loss, self.temperature, self.lr, self.steps)
