"""The method of `tpn-predict`: features are propagated over a graph, and a ridge classifier trains itself on them.

    u = unit(A unit(f)),                  where A damps the directions in which neighbours differ
    Ū = (I − αS)⁻¹ U / (I − αS)⁻¹ 1,      on the graph of nearest neighbours
    z = unit(ū − c),                      with c a little short of the mean of the support's class means
    W = ridge(the support's z), and twice more with the mean of what W gives each class as one more example

`tpn.neighbours.space` and `tpn.predict.transduction` take the same steps on a sparse graph of any size.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import centre, class_means, unit, unit_nodes
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.graph import (
    ALPHA,
    DAMPING_NEIGHBOURS,
    NEIGHBOURS,
    PENALTY,
    cosines_to_others,
    damping,
    edge_weights,
    normalise,
)
from tpn.plugins import Count, Weight
from tpn.propagate import propagate, ridge

ROUNDS, TEMPERATURE = 2, 20.0  # of the ridge classifier's self-training
FAR_FROM_EXAMPLES = 0.35  # the cosine to the nearest


@dataclass(eq=False)
class GraphRidge(Head):
    neighbours: Count = NEIGHBOURS
    alpha: Weight = ALPHA

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        u = unit_nodes(support.vectors, queries.vectors)
        others = _nearest(u, DAMPING_NEIGHBOURS).indices
        differences = u[..., None, :] - u[..., None, :, :].take_along_dim(others[..., None], -2)
        u = unit(u @ damping(differences.flatten(-3, -2), min(u.shape[-2], support.vectors.shape[-1])))
        cosines, others = _nearest(u, self.neighbours)
        usual = (1 - cosines).flatten(-2).quantile(0.5, -1)[..., None, None]
        weights = u.new_zeros(*u.shape[:-1], u.shape[-2]).scatter(-1, others, edge_weights(cosines, usual))
        spread = propagate(normalise(torch.maximum(weights, weights.mT)), F.pad(u, (0, 1), value=1), self.alpha)
        z = unit(spread[..., :-1] / spread[..., -1:] - centre(u[..., : support.count, :], one_hot))
        examples, pool = z.tensor_split([support.count], -2)
        trusted = (pool @ examples.mT).amax(-1) >= FAR_FROM_EXAMPLES
        return TEMPERATURE * pool @ self_trained(examples, one_hot, pool, trusted)


def self_trained(examples: Tensor, one_hot: Tensor, pool: Tensor, trusted: Tensor, hints: Tensor | float = 0) -> Tensor:
    """Return the weights `[..., dim, classes]`. Of the `pool`, only the `trusted` vectors teach.

    An example weighs less if both its rows are scaled down. `hints` are added to the pool's logits.
    """
    classes = torch.eye(one_hot.shape[-1]).to(pool)
    targets, classes = (each - each.mean(-1, keepdim=True) for each in (one_hot, classes))
    weights = ridge(examples, targets, PENALTY)
    for _ in range(ROUNDS):
        q = (pool @ (TEMPERATURE * weights) + hints).softmax(-1) * trusted[..., None]
        # Weigh by the classes' shares, or an absent class would claim a part.
        q = F.normalize(q * (q.sum(-2, keepdim=True) + 1), p=1, dim=-1)
        trust = (q.sum(-2) / (q.sum(-2) + 1) + 1e-12).sqrt()[..., None]
        rows = torch.cat([examples, trust * class_means(pool, q)], -2)
        weights = ridge(rows, torch.cat([targets, trust * classes], -2), PENALTY)
    return weights


def _nearest(u: Tensor, count: int) -> torch.return_types.topk:
    return cosines_to_others(u).topk(min(count, u.shape[-2] - 1))
