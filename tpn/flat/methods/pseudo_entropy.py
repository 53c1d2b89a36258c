"""Both terms: `L = L_s + a · mean ([max p ≥ threshold] · CE(argmax p, p) + H(p))`."""

from dataclasses import dataclass

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import entropy, is_confident, pseudo_label
from tpn.plugins import Weight


@dataclass(eq=False)
class PseudoEntropy(Method):
    a: Weight = 0.5
    threshold: Weight = 0.95

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        labelled, p = model.together(batch.labelled(), batch.weak())
        accepted = is_confident(p, self.threshold)
        terms = {"pseudo": self.a * pseudo_label(p, p, accepted).mean(), "entropy": self.a * entropy(p).mean()}
        return Terms(labelled, terms, accepted)
