"""What the two-network methods share: each network's own view of a batch, and the attack on it."""

from typing import NamedTuple

import torch
from torch import Tensor

from tpn.flat.batch import Batch
from tpn.flat.model import FlatModel
from tpn.losses import cross_entropy


class Views(NamedTuple):
    """Each is `[2 networks, images, ...]`."""

    images: Tensor
    """The labelled images, then the unlabelled ones."""
    labelled: Tensor
    """Logits, like `unlabelled`."""
    unlabelled: Tensor

    @property
    def logits(self) -> Tensor:
        return torch.cat([self.labelled, self.unlabelled], 1)


def two_views(model: FlatModel, batch: Batch) -> Views:
    images = [torch.cat([batch.labelled(), batch.strong()]) for _ in range(2)]
    logits = torch.stack([model(view, network) for network, view in enumerate(images)])
    return Views(torch.stack(images), logits[:, : len(batch.labels)], logits[:, len(batch.labels) :])


def attack(model: FlatModel, network: int, images: Tensor, labels: Tensor, epsilon: float) -> Tensor:
    """FGSM: `x + ε · sign(∇_x CE(y, p(x)))`."""
    images = images.detach().requires_grad_()
    (slopes,) = torch.autograd.grad(cross_entropy(model(images, network), labels).sum(), images)
    return images.detach() + model.unit * epsilon * slopes.sign()
