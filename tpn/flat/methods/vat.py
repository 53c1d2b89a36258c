"""Virtual adversarial training (Miyato et al. 2018): `L = L_s + weight · mean KL(p(x) ‖ p(x + r))`.

`r` has the length `epsilon`. Its direction is one step of power iteration on the Hessian of that divergence.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import divergence
from tpn.plugins import Weight


@dataclass(eq=False)
class VAT(Method):
    weight: Weight = 1.0
    epsilon: Weight = 2.0

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        labelled, images = model(batch.labelled()), batch.weak().requires_grad_()
        with model.statistics_frozen():
            with sdpa_kernel(SDPBackend.MATH):  # Fused attention has no second derivative.
                p = model(images)
            # The paper's finite difference, of 1e-6, is lost in rounding. A second derivative is its exact limit.
            (slopes,) = torch.autograd.grad(divergence(p, p).sum(), images, create_graph=True)
            (direction,) = torch.autograd.grad((slopes * torch.randn_like(images)).sum(), images)
            # By the largest entry first: where the network is sure, the squares would underflow.
            direction = F.normalize(F.normalize(direction.flatten(1), p=torch.inf, eps=1e-37))
            step = model.unit * self.epsilon * direction.view_as(images)
            return Terms(labelled, self.weight * divergence(model(images.detach() + step), p).mean())
