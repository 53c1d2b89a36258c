"""A classifier's head: from one image's vector to its logits, with no reference to any other image."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tpn.clusters import centre, class_means, unit
from tpn.predict.transduction import Transduction

ANCHORS, SHARPNESS = 1024, 2.0
PENALTY = 0.02
CHUNK = 2**14  # vectors at a time


class Readout(nn.Module):
    """A linear layer on the centred unit vector and on its likeness to some `anchors`, which let a class be curved.

    With no anchors, as in a flat run, it is a linear layer on the vector as it comes.
    """

    centre: Tensor
    weight: Tensor

    def __init__(self, dim: int, classes: int, anchors: int) -> None:
        super().__init__()
        self.centre, self.anchors = nn.Buffer(torch.zeros(1, dim)), nn.Buffer(torch.zeros(anchors, dim))
        self.weight, self.bias = nn.Buffer(torch.zeros(classes, dim + anchors)), nn.Buffer(torch.zeros(classes))

    def forward(self, vectors: Tensor) -> Tensor:
        inputs = self.expand(unit(unit(vectors) - self.centre)) if len(self.anchors) else vectors
        return F.linear(inputs, self.weight, self.bias)

    def expand(self, z: Tensor) -> Tensor:
        return torch.cat([z, torch.exp(SHARPNESS * (z @ self.anchors.T - 1))], 1)


def distil(fitted: Transduction) -> Readout:
    """Return a head that gives each of the fitted vectors, on its own, nearly the logits that it got in company."""
    z, logits = unit(torch.from_numpy(fitted.space.vectors)).float(), fitted.logits().float()
    one_hot = fitted.probabilities.float() * torch.from_numpy(fitted.known | fitted.from_names)[:, None]
    middle = centre(z, one_hot[:, one_hot.any(0)])
    z = F.normalize(z.sub_(middle), dim=1, out=z)
    readout = Readout(z.shape[1], logits.shape[1], ANCHORS)
    readout.centre, readout.anchors[: len(z)] = middle, _anchors(z)
    gram, moments = torch.zeros(2 * [readout.weight.shape[1]]).double(), torch.zeros_like(readout.weight.T).double()
    for some, targets in zip(z.split(CHUNK), logits.split(CHUNK), strict=True):
        inputs = readout.expand(some).double()
        gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ targets.double()
    readout.weight = torch.linalg.solve(gram + PENALTY * torch.eye(len(gram)), moments).T.float()
    return readout


def _anchors(z: Tensor) -> Tensor:
    """Return the centres of a few rounds of k-means, on a sample."""
    z = z[:: 1 + len(z) // CHUNK]
    centres = z[:ANCHORS]  # The order is that of their hashes, and so random.
    for _ in range(3):
        centres = unit(class_means(z, F.one_hot((z @ centres.T).argmax(1), len(centres)).to(z)))
    return centres
