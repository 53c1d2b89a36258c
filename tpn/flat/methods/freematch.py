"""FreeMatch (Wang et al. 2023): FixMatch with thresholds that follow the model's confidence.

With running means `τ` of `max p` and `p̃` of `p`, class `c` has the threshold `τ · p̃_c / max p̃`.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import fairness, is_confident, pseudo_label
from tpn.plugins import Weight


@dataclass(eq=False)
class FreeMatch(Method):
    weight: Weight = 1.0
    fairness_weight: Weight = 0.01
    momentum: Weight = 0.999

    def __post_init__(self) -> None:
        super().__post_init__()
        self.confidence, self.mean_p, self.shares = (
            torch.nn.Buffer(torch.full(shape, 1 / self.classes)) for shape in ([], [self.classes], [self.classes])
        )

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        p = model.guess(batch.weak())
        labelled, q = model.together(batch.labelled(), batch.strong())
        confidence, guesses = p.softmax(1).max(1)
        self.confidence.lerp_(confidence.mean(), 1 - self.momentum)
        self.mean_p.lerp_(p.softmax(1).mean(0), 1 - self.momentum)
        self.shares.lerp_(F.one_hot(guesses, self.classes).to(p).mean(0), 1 - self.momentum)
        accepted = is_confident(p, self.confidence * self.mean_p[guesses] / self.mean_p.max())
        terms = {
            "pseudo": self.weight * pseudo_label(q, p, accepted).mean(),
            "fairness": self.fairness_weight * fairness(q, accepted, self.mean_p, self.shares),
        }
        return Terms(labelled, terms, accepted)
