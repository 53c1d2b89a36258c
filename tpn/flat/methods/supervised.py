"""The labelled images alone: `L = L_s`."""

from dataclasses import dataclass

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel


@dataclass(eq=False)
class Supervised(Method):
    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        return Terms(model(batch.labelled()))
