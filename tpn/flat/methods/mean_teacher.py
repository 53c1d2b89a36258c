"""Mean Teacher (Tarvainen and Valpola 2017): `L = L_s + weight · mean (p − p_teacher)²`.

The teacher is the averaged weights. Like the student it runs in training mode, on a view of its own.
"""

from dataclasses import dataclass

from episodes.errors import InputError
from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import squared_error
from tpn.plugins import Weight


@dataclass(eq=False)
class MeanTeacher(Method):
    weight: Weight = 8.0

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        if batch.teacher is None:
            raise InputError("mean_teacher learns from the averaged weights; set `average` above 0.")
        with batch.teacher.statistics_frozen():
            target = batch.teacher.train().guess(batch.weak())
        labelled, p = model.together(batch.labelled(), batch.strong())
        return Terms(labelled, self.weight * squared_error(p, target).mean())
