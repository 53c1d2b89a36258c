"""The Π-model (Laine and Aila 2017): `L = L_s + weight · mean (p − p')²`.

`p` and `p'` are for two weak views, each with its own noise and dropout. Both take a gradient.
"""

from dataclasses import dataclass

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.plugins import Weight


@dataclass(eq=False)
class PiModel(Method):
    weight: Weight = 100.0

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        labelled, first, second = model.together(batch.labelled(), batch.weak(), batch.weak())
        return Terms(labelled, self.weight * (first.softmax(1) - second.softmax(1)).square().mean())
