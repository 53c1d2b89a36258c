"""Features are propagated over TPN's learned graph, then clustered with class shares that are estimated, not assumed.

    z_i  = unit(f_i),   W_ij = exp(−½ ‖z_i/s_i − z_j/s_j‖²) with s_i = σ_i / rms(f_i), and next to no W_ii
    Z'   = unit((I − αS)⁻¹ Z)
    q_ic = softmax_c(−τ ‖z'_i − μ_c‖² + γ log(n_c + 8)),   in turn with the centres μ and counts n of `Clustering`

The scores are 0.4 of the last logits. A query that is classified alone gets two turns and no γ, whatever the options.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import Clustering, centred, nearness, unit, unit_nodes
from tpn.encoders.features import Features
from tpn.fewshot.head import GraphHead
from tpn.graph import affinity, keep_nearest, normalise
from tpn.plugins import Count, Weight
from tpn.propagate import propagate

CALIBRATION = 0.4  # the clustering's logits are far surer than they are right
FAINTEST = 1e-12  # a node's edge to itself, so that one far from all others has a degree and a finite gradient
STEPS_ALONE = 2  # with more, distractors drag the centres away


@dataclass(eq=False)
class GraphKMeans(GraphHead):
    neighbours: Count = 10
    alpha: Weight = 0.2
    sigma: float | None = None
    """One σ for all images, in place of the learned ones: `W = exp(−‖z_i − z_j‖² / 2σ²)`."""
    temperature: Weight = 42.0
    shrinkage: Weight = 5.0
    crowding: Weight = 3.5
    """γ, up to 5 ways. With more, first guesses are worse, and it falls as the fourth root."""
    steps: Count = 5

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        nodes = Features.join([support, queries])
        z = self._smooth(unit_nodes(*centred(support.vectors, one_hot, queries.vectors)), nodes)
        crowding = self.crowding * min(1, 5 / one_hot.shape[-1]) ** 0.25
        clustering = Clustering(self.temperature, self.shrinkage, crowding, self.steps)
        return CALIBRATION * clustering.logits(z[..., one_hot.shape[-2] :, :], *clustering.fit(z, one_hot))

    def alone(self, support: Features, one_hot: Tensor, unlabelled: Features, queries: Features) -> Tensor:
        """The centres are found once, without any query. One more, with no support, takes in distractors."""
        nodes = Features.join([support, unlabelled])
        clustering = Clustering(self.temperature, self.shrinkage, 0, STEPS_ALONE)
        z, asked = map(unit, centred(support.vectors, one_hot, nodes.vectors, queries.vectors)[1:])
        centres, _ = clustering.fit(self._smooth(z, nodes), F.pad(one_hot, (0, 1)))
        return CALIBRATION * self.temperature * nearness(asked, centres[..., :-1, :])

    def _smooth(self, z: Tensor, nodes: Features) -> Tensor:
        sigma = nodes.sigma / (nodes.vectors.square().mean(-1) + 1e-12).sqrt()
        sigma = sigma if self.sigma is None else torch.full_like(sigma, self.sigma)
        weights = keep_nearest(affinity(z, sigma / z.shape[-1] ** 0.5), self.neighbours)
        weights.diagonal(dim1=-2, dim2=-1).fill_(FAINTEST)
        return unit(propagate(normalise(weights), z, self.spread))
