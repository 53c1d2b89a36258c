"""SoftMatch (Chen et al. 2023): FixMatch with a truncated Gaussian weight in place of the threshold.

`c` is the largest of `p / p̃`, scaled to add up to 1, where `p̃` is the running mean of `p`. With `c`'s running mean `μ`
and variance `σ²`, an image has the weight `exp(−min(c − μ, 0)² / 2 (σ / deviations)²)`.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from episodes.config import check_range
from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import pseudo_label
from tpn.plugins import Weight


@dataclass(eq=False)
class SoftMatch(Method):
    weight: Weight = 1.0
    deviations: Weight = 2.0
    momentum: Weight = 0.999

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 0, 1, names="momentum")
        self.mean_p = torch.nn.Buffer(torch.full([self.classes], 1 / self.classes))
        self.mean, self.variance = (torch.nn.Buffer(torch.tensor(start)) for start in (1 / self.classes, 1.0))

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        p = model.guess(batch.weak())
        labelled, q = model.together(batch.labelled(), batch.strong())
        self.mean_p.lerp_(p.softmax(1).mean(0), 1 - self.momentum)
        confidence = F.normalize(p.softmax(1) / self.mean_p.clamp(min=1e-6), p=1).amax(1)
        self.mean.lerp_(confidence.mean(), 1 - self.momentum)
        self.variance.lerp_(confidence.var(), 1 - self.momentum)
        below = self.deviations * (self.mean - confidence).relu()
        weights = torch.exp(-below.square() / (2 * self.variance + 1e-12))
        return Terms(labelled, self.weight * pseudo_label(q, p, weights).mean(), weights)
