"""Deep Co-Training (Qiao et al. 2018). With `x_i'` an attack on network `i`, and `j` the other network,

L = L_s + agreement · JS(p_1, p_2) + adversarial · Σ_i CE(p_i(x), p_j(x_i'))
"""

from dataclasses import dataclass

import torch

from tpn.flat.batch import Batch
from tpn.flat.cotraining import attack, two_views
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import jensen_shannon, mixture, soft_cross_entropy
from tpn.plugins import Weight


@dataclass(eq=False)
class DeepCoTraining(Method):
    networks = 2
    agreement: Weight = 10.0
    adversarial: Weight = 0.5
    epsilon: Weight = 0.02

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        views = two_views(model, batch)
        y = torch.cat([batch.labels, mixture(*views.unlabelled).argmax(1)])
        with model.statistics_frozen():
            fooled = [model(attack(model, i, views.images[i], y, self.epsilon), 1 - i) for i in (0, 1)]
        terms = {
            "js": self.agreement * jensen_shannon(*views.unlabelled).mean(),
            "adversarial": self.adversarial * soft_cross_entropy(torch.stack(fooled), views.logits).mean(1).sum(),
        }
        return Terms(views.labelled, terms)
