"""Temporal Ensembling (Laine and Aila 2017): `L = L_s + weight · mean (p − z)²`.

`z` is the running mean of an image's predictions in earlier passes over the pool. In the first pass it has none.
"""

from dataclasses import dataclass

import torch

from episodes.config import check_range
from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.plugins import Weight


@dataclass(eq=False)
class TemporalEnsembling(Method):
    weight: Weight = 30.0
    momentum: Weight = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 0, 1, names="momentum")

    def build(self, images: int) -> None:
        self.ensemble = torch.nn.Buffer(torch.zeros(images, self.classes))

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        labelled, logits = model.together(batch.labelled(), batch.weak())
        p, past = logits.softmax(1), self.ensemble[batch.indices]
        self.ensemble[batch.indices] = past.lerp(p.detach(), 1 - self.momentum)
        total = past.sum(1, keepdim=True)  # After t passes this is 1 − momentum^t, the correction for starting at zero.
        return Terms(labelled, self.weight * ((total > 0) * (p - past / total.clamp(min=1e-12)).square()).mean())
