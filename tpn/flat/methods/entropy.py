"""Entropy minimisation (Grandvalet and Bengio 2004): `L = L_s + a · mean H(p)`."""

from dataclasses import dataclass

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import entropy
from tpn.plugins import Weight


@dataclass(eq=False)
class Entropy(Method):
    a: Weight = 0.5

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        labelled, p = model.together(batch.labelled(), batch.weak())
        return Terms(labelled, self.a * entropy(p).mean())
