"""Co-training under the Wasserstein distance (Ma and Wang). The equations are rebuilt from the paper's prose.

`y` is the label, or else the argmax of the two networks' mean prediction. With `x_i'` an attack on network `i`, `j` the
other network, and `x̂` uniform between `x` and `x_i'`,

    L_pl = Σ_i CE(y, p_i)
    L_w  = Σ_i ½ ‖p_i(x) − p_j(x_i')‖₁
    L_gp = Σ_i penalty(‖∇ p_j(x̂)_y‖₂ − 1)
    L    = L_s + agreement · (JS(p_1, p_2) + pseudo · L_pl) + adversarial · (L_w + penalty · L_gp)
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from tpn.flat.batch import Batch
from tpn.flat.cotraining import attack, two_views
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import cross_entropy, early_diversity, gradient_penalty, jensen_shannon, mixture, wasserstein
from tpn.plugins import Count, Weight


@dataclass(eq=False)
class WCT(Method):
    networks = 2
    agreement: Weight = 10.0
    pseudo: Weight = 0.1
    adversarial: Weight = 0.5
    penalty: Weight = 10.0
    two_sided: bool = True
    epsilon: Weight = 0.02
    attack_every: Count = 1
    """Not in the paper: attack only every so many images of the batch, to save time."""
    weak_guesses: bool = False
    """Not in the paper: take `y` from a weak view, not from the views that are trained on."""
    diversity: Weight = 0.0
    """Not in the paper: the weight of `early_diversity`, against one class swallowing another."""

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        views = two_views(model, batch)
        guesses = [model.guess(batch.weak(), i) for i in (0, 1)] if self.weak_guesses else views.unlabelled
        y = (mixture(*guesses) + batch.lean).argmax(1)
        terms = {
            "js": self.agreement * jensen_shannon(*views.unlabelled).mean(),
            "pseudo": self.agreement * self.pseudo * cross_entropy(views.unlabelled, y.expand(2, -1)).sum(0).mean(),
        }
        if self.diversity:
            terms["diversity"] = -self.diversity * early_diversity(views.unlabelled, batch.shares, batch.progress).sum()
        if self.adversarial:
            some = slice(None, None, max(1, self.attack_every))
            y = torch.cat([batch.labels, y])[some]
            with model.statistics_frozen():
                one, other = (self.resist(model, i, views.images[i, some], views.logits[i, some], y) for i in (0, 1))
            terms |= {name: self.adversarial * (one[name] + other[name]) for name in one}
        return Terms(views.labelled, terms)

    def resist(self, model: FlatModel, i: int, x: Tensor, p: Tensor, y: Tensor) -> dict[str, Tensor]:
        """Return `L_w` and `penalty · L_gp` of the other network, under an attack on network `i`."""
        attacked = attack(model, i, x, y, self.epsilon)
        terms = {"wasserstein": wasserstein(model(attacked, 1 - i), p).mean()}
        if self.penalty:
            between = x.lerp(attacked, torch.rand_like(x[:, :1, :1, :1])).requires_grad_()
            penalties = gradient_penalty(model(between, 1 - i), y, between, self.two_sided, model.unit)
            terms["penalty"] = self.penalty * penalties.mean()
        return terms
