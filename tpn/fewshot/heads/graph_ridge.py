"""The method of `tpn-predict`: features are propagated over a graph, and a ridge classifier trains itself on them.

    z  = unit(unit(f) − c),   with c a little short of the mean of the support's class means
    Z' = unit((I − αS)⁻¹ Z),  on the graph of nearest neighbours with a fixed σ
    W  = ridge(the support's z'), and twice more with the mean of what W gives each class as one more example

`tpn.predict.transduction` takes the same steps on a sparse graph, for collections of any size.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import centre, class_means, unit
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.graph import affinity, keep_nearest, normalise
from tpn.plugins import Count, Weight
from tpn.propagate import propagate, ridge

SHARPNESS = 8.0  # 1/σ², in W = exp(−‖z_i − z_j‖² / 2σ²)
ROUNDS, TEMPERATURE = 2, 20.0  # of self-training
FAR_FROM_EXAMPLES = 0.4  # of the usual cosine to the nearest


@dataclass(eq=False)
class GraphRidge(Head):
    neighbours: Count = 8
    alpha: Weight = 0.8

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        z = unit(Features.join([support, queries]).vectors)
        z = unit(z - centre(z[..., : support.count, :], one_hot))
        sigma = torch.full_like(z[..., 0], (SHARPNESS * z.shape[-1]) ** -0.5)
        weights = keep_nearest(affinity(z, sigma), self.neighbours + 1) * (1 - torch.eye(z.shape[-2]).to(z))
        examples, pool = unit(propagate(normalise(weights), z, self.alpha)).tensor_split([support.count], -2)
        apart = is_far((pool @ examples.mT).amax(-1), FAR_FROM_EXAMPLES)
        return TEMPERATURE * pool @ self_trained(examples, one_hot, pool, ~apart)


def is_far(cosines: Tensor, share: float) -> Tensor:
    """Tell which `cosines` to the nearest anchor are low. Most may be, so the usual one is the upper quartile."""
    return cosines <= share * cosines.quantile(0.75, -1, keepdim=True).relu() if cosines.numel() else cosines < 0


def self_trained(examples: Tensor, one_hot: Tensor, pool: Tensor, trusted: Tensor) -> Tensor:
    """Return the weights `[..., dim, classes]`. Of the `pool`, only the `trusted` vectors teach."""
    targets, classes = (each - 1 / one_hot.shape[-1] for each in (one_hot, torch.eye(one_hot.shape[-1]).to(pool)))
    weights = ridge(examples, targets)
    for _ in range(ROUNDS):
        q = (pool @ (TEMPERATURE * weights)).softmax(-1) * trusted[..., None]
        # Weigh by the classes' shares, or an absent class would claim a part.
        q = F.normalize(q * (q.sum(-2, keepdim=True) + 1), p=1, dim=-1)
        trust = (q.sum(-2) / (q.sum(-2) + 1) + 1e-12).sqrt()[..., None]
        weights = ridge(
            torch.cat([examples, trust * class_means(pool, q)], -2), torch.cat([targets, trust * classes], -2)
        )
    return weights
