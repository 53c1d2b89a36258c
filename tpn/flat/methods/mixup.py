"""Mixup (Zhang et al. 2018): the cross-entropy on blends of the labelled images and of their labels."""

from dataclasses import dataclass

import torch.nn.functional as F

from tpn.flat.batch import Batch
from tpn.flat.method import Method, Terms
from tpn.flat.mixing import mix
from tpn.flat.model import FlatModel
from tpn.plugins import Weight


@dataclass(eq=False)
class Mixup(Method):
    alpha: Weight = 1.0

    def loss(self, model: FlatModel, batch: Batch) -> Terms:
        images = batch.labelled()
        images, targets = mix(images, F.one_hot(batch.labels, self.classes).to(images), self.alpha, batch.rng)
        logits = model(images)
        return Terms(logits, labelled_loss=F.cross_entropy(logits, targets))
