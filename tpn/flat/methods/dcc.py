"""Dynamic consistency and confidence (Li, Gao, Liu and Luo). The equations are rebuilt from the paper's prose.

With `p` for the weak view and `q` for the strong one,

    DWCR = mean (1 − H(p) / log C) · CE(argmax p, q)
    SCPL = mean (1 − Σ p^m) / (m − 1)
    L    = L_s + α · DWCR + β · SCPL
"""

from dataclasses import dataclass

import torch

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.model import FlatModel
from tpn.losses import certainty, early_diversity, pseudo_label, tsallis_entropy
from tpn.plugins import Weight

SCPL_EVERY = 16  # With a teacher, the other weak views then need no gradient, which saves a quarter of a step.


@dataclass(eq=False)
class DCC(Method):
    alpha: Weight = 2.0
    beta: Weight = 0.1
    m: Weight = 9.0
    dynamic: bool = True
    """False weighs every image alike: the plain consistency of the paper's ablation."""
    diversity: Weight = 0.0
    """Not in the paper: the weight of `early_diversity`, against one class swallowing another."""
    teacher: bool = False
    """Not in the paper: averaged weights, if the run has any, make the guesses, and SCPL takes a few weak views."""

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        weak = batch.weak()
        if self.teacher and batch.teacher is not None:
            guess = batch.teacher.eval().guess(weak)
            labelled, q, p = model.together(batch.labelled(), batch.strong(), weak[::SCPL_EVERY])
        else:  # The weak view has BatchNorm's statistics to itself. With the strong view's, its guesses drift.
            guess = p = model(weak) if self.beta else model.guess(weak)
            labelled, q = model.together(batch.labelled(), batch.strong())
        guess = guess + batch.lean
        weights = certainty(guess) if self.dynamic else torch.ones_like(q[:, 0])
        terms = {
            "dwcr": self.alpha * pseudo_label(q, guess, weights).mean(),
            "scpl": self.beta * tsallis_entropy(p, self.m).mean(),
        }
        if self.diversity:
            terms["diversity"] = -self.diversity * early_diversity(q, batch.shares, batch.progress)
        return Terms(labelled, terms, weights)
