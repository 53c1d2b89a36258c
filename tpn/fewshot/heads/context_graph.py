"""TPN's propagation, on a graph that is learned from the whole episode and not from one image at a time.

    u_i = unit(z_i + λ C (z_i − mean z)),    where z is of unit length and C is the episode's covariance
    σ_i = σ · exp(tanh(g(how near u_i is to its neighbours, to the others and to the support)))
    F   = (I − αS)⁻¹ Y,                      on TPN's graph of u and σ_i

The small network `g` sees no feature itself, so what it learns, such as to discount a hub, holds for new classes.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tpn.clusters import centred, unit, unit_nodes
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.fewshot.heads.tpn import TPNHead
from tpn.graph import cosines_to_others
from tpn.plugins import Count, Weight
from tpn.runner.device import seeded

RANKS = (0.0, 0.0125, 0.04, 0.09, 0.18, 0.37, 0.74)  # of the cosines that `g` sees, as shares of the other nodes
HIDDEN = 32
TEMPERATURE = 25.0  # at one shot. F grows with the support.


@dataclass(eq=False)
class ContextGraph(Head):
    neighbours: Count = 20
    alpha: Weight = 0.9
    sigma: Weight = 0.4
    stretch: Weight = 12.0
    """λ. The directions in which an episode spreads most are those that part its classes."""
    learned: bool = True
    """False gives every node `sigma`, as does a head that has not been trained."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.propagation = TPNHead(self.neighbours, self.alpha)
        with seeded(0, "context graph"):
            self.hidden, self.output = nn.Linear(len(RANKS) + 2, HIDDEN), nn.Linear(HIDDEN, 1)
        for weight in self.output.parameters():
            nn.init.zeros_(weight)

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        z = unit_nodes(*centred(support.vectors, one_hot, queries.vectors))
        around = z - z.mean(-2, keepdim=True)
        u = unit(z + self.stretch / z.shape[-2] * around @ around.mT @ around)
        sigma = torch.full_like(u[..., 0], self.sigma / u.shape[-1] ** 0.5)
        if self.learned:
            sigma = sigma * self.output(self.hidden(_context(u, support.count)).relu())[..., 0].tanh().exp()
        known, asked = Features(u, sigma).split([support.count, queries.count])
        scores = self.propagation.forward(known, one_hot, asked)
        return TEMPERATURE * one_hot.sum(-2, keepdim=True).mean(-1, keepdim=True).rsqrt() * scores


def _context(u: Tensor, labelled: int) -> Tensor:
    """Return `[..., nodes, ranks + 2]`: cosines at `RANKS` and to the nearest support, and whether it is support."""
    nodes, cosines = u.shape[-2], cosines_to_others(u)
    places = torch.stack([torch.full((), nodes - 2, dtype=torch.float64, device=u.device) * rank for rank in RANKS])
    ranked = cosines.sort(descending=True).values.index_select(-1, places.round().long())
    is_support = (torch.arange(nodes, device=u.device) < labelled).to(u).expand(u.shape[:-1])
    return torch.cat([3 * ranked, torch.stack([3 * cosines[..., :labelled].amax(-1), is_support], -1)], -1) - 1
