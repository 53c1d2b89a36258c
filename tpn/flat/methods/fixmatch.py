"""FixMatch (Sohn et al. 2020). With `p` for the weak view and `q` for the strong one,

L = L_s + weight · mean [max p ≥ threshold] · CE(argmax p, q)
"""

from dataclasses import dataclass

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import is_confident, pseudo_label
from tpn.plugins import Weight


@dataclass(eq=False)
class FixMatch(Method):
    weight: Weight = 1.0
    threshold: Weight = 0.95

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        p = model.guess(batch.weak())
        labelled, q = model.together(batch.labelled(), batch.strong())
        accepted = is_confident(p, self.threshold)
        return Terms(labelled, self.weight * pseudo_label(q, p, accepted).mean(), accepted)
