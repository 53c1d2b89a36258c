"""MixMatch (Berthelot et al. 2019): `L = CE(t, p)` on the labelled blends `+ weight · mean (p − t)²` on the others.

An unlabelled image's target is its mean prediction over two weak views, sharpened. Then all the images are blended.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from episodes.config import check_range
from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.mixing import mix
from tpn.flat.model import FlatModel
from tpn.losses import mixture
from tpn.plugins import Weight


@dataclass(eq=False)
class MixMatch(Method):
    weight: Weight = 75.0
    temperature: float = 0.5
    alpha: Weight = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 0.001, names="temperature")

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        views, count = [batch.weak(), batch.weak()], len(batch.labels)
        with model.statistics_frozen():
            guess = (mixture(*model.guess(torch.cat(views)).chunk(2)) / self.temperature).softmax(1)
        targets = torch.cat([F.one_hot(batch.labels, self.classes).to(guess), guess, guess])
        images, targets = mix(torch.cat([batch.labelled(), *views]), targets, self.alpha, batch.rng)
        labelled, p = model(images).tensor_split([count])
        brier = (p.softmax(1) - targets[count:]).square().mean()
        return Terms(labelled, self.weight * brier, labelled_loss=F.cross_entropy(labelled, targets[:count]))
