"""Ziko et al., *Laplacian Regularized Few-Shot Learning*, 2020, with rectified prototypes as in the authors' code.

With `a` the squared distances to the prototypes, and `W` 1 from each query to its nearest others, repeat
`y = softmax(−a + λ W y)`.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import class_means, nearness, products, shifted_to_support, unit
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.plugins import Count, Weight

TEMPERATURE = 10  # of the weights that rectify the prototypes


@dataclass(eq=False)
class LaplacianShot(Head):
    kind = "assumes equal counts"  # The shift does.
    weight: Weight = 0.7
    """`λ`."""
    neighbours: Count = 2
    """The authors' 3 counts the query itself."""
    steps: Count = 20

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        known, unknown = shifted_to_support(support.vectors, one_hot, queries.vectors)
        z = torch.cat([known, unknown], -2)
        p = (TEMPERATURE * products(unit(z), unit(class_means(known, one_hot)))).softmax(-1)
        guessed = F.one_hot(p.argmax(-1), p.shape[-1]).to(p)
        prototypes = (p * guessed / guessed.sum(-2, keepdim=True).clamp(min=1)).mT @ z
        logits = unary = nearness(unknown, prototypes)
        graph = self.weight * self._graph(unknown.detach())
        for _ in range(self.steps):
            logits = unary + graph @ logits.softmax(-1)
        return logits

    def _graph(self, z: Tensor) -> Tensor:
        """Return `W`. Queries that tie for the last place share what is left, so that their order cannot matter."""
        others = 1 - torch.eye(z.shape[-2], dtype=z.dtype, device=z.device)
        near = nearness(z, z).masked_fill(others == 0, -torch.inf)
        padded = F.pad(near, (0, self.neighbours + 1), value=-torch.inf)
        last = padded.topk(max(1, self.neighbours)).values[..., -1:]
        nearer, tied = (near > last).to(z), (near == last) * others
        left = (self.neighbours - nearer.sum(-1, keepdim=True)) / tied.sum(-1, keepdim=True).clamp(min=1)
        return nearer + left * tied
