"""Information maximisation: `L = L_s + λ_ent · mean H(p) − λ_div · H(mean p)`. It favours equal classes."""

from dataclasses import dataclass

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import entropy, marginal_entropy
from tpn.plugins import Weight


@dataclass(eq=False)
class InformMax(Method):
    lambda_ent: Weight = 0.5
    lambda_div: Weight = 0.5

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        labelled, p = model.together(batch.labelled(), batch.weak())
        terms = {"entropy": self.lambda_ent * entropy(p).mean(), "diversity": -self.lambda_div * marginal_entropy(p)}
        return Terms(labelled, terms)
