"""FlexMatch (Zhang et al. 2021): FixMatch with a lower threshold for the classes that are less well learned.

With `n_c` the pool's images whose last confident guess was `c`, and `u` those that have had none,
`β_c = n_c / max(max n, u)`, and class `c` has the threshold `threshold · β_c / (2 − β_c)`.
"""

from dataclasses import dataclass

import torch

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import is_confident, pseudo_label
from tpn.plugins import Weight


@dataclass(eq=False)
class FlexMatch(Method):
    weight: Weight = 1.0
    threshold: Weight = 0.95

    def build(self, images: int) -> None:
        self.guesses = torch.nn.Buffer(torch.full([images], self.classes))  # One class more stands for none.

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        p = model.guess(batch.weak())
        labelled, q = model.together(batch.labelled(), batch.strong())
        # `bincount` would make a GPU wait for the host.
        counts, guesses = (
            p.new_zeros(self.classes + 1).index_add_(0, self.guesses, p.new_ones(len(self.guesses))),
            p.argmax(1),
        )
        learned = counts[guesses] / counts.max()
        accepted = is_confident(p, self.threshold * learned / (2 - learned))
        self.guesses[batch.indices] = guesses.where(is_confident(p, self.threshold) > 0, self.guesses[batch.indices])
        return Terms(labelled, self.weight * pseudo_label(q, p, accepted).mean(), accepted)
