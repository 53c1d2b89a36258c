"""A flat run on an encoder that does not learn: each image is embedded once, and a linear layer trains on the vectors.

    z      = unit(A (f − mean f)),     where A damps the directions in which neighbours differ
    weak   = z, propagated over the graph of the pool's nearest neighbours
    strong = the z of one of the image's cached views, or of one of its nearest neighbours
    logits = 10 · cos(z, w_c),         with w starting as a ridge classifier of the labelled images' weak views

With no `neighbours`, there is no graph and no A, and nothing but a method's loss uses the unlabelled images.
"""

import math
from dataclasses import asdict
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from episodes.augment.views import augment
from episodes.files import digest
from episodes.pixels import as_batch, send
from episodes.sampling.semi import Division
from episodes.seeding import generator
from tpn.clusters import unit
from tpn.encoders.embedding import Progress, View, embed_store
from tpn.encoders.encoder import Encoder
from tpn.encoders.source import EncoderSource
from tpn.flat.config import FlatConfig
from tpn.flat.inputs import DrawView
from tpn.flat.model import FlatModel, Network
from tpn.graph import PENALTY
from tpn.neighbours.space import Space
from tpn.processes import from_main
from tpn.propagate import ridge
from tpn.runner.device import device_of

TEMPERATURE = 10.0  # A sharper layer can cut the graph anywhere, and its pseudo-labels drift.
NEAREST = 3  # neighbours that stand in for strong views. Further ones are too often of another class.


class CosineLayer(nn.Module):
    """From `[images, dim, 1, 1]` to logits. Like its input's, its weights' numbers have a deviation of about 1."""

    unit = 1.0

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(_standard(weight))

    @property
    def directions(self) -> Tensor:
        """`[classes, dim]`, scaled to give the logits of vectors of unit length."""
        return TEMPERATURE * unit(self.weight)

    def forward(self, vectors: Tensor) -> Tensor:
        return F.linear(vectors.flatten(1), self.directions / math.sqrt(vectors.shape[1]))


class Vectors:
    """The `Inputs` of such a run. A view is `[images, dim, 1, 1]`, so that any method takes it for an image."""

    def __init__(
        self,
        source: EncoderSource,
        data: Division,
        config: FlatConfig,
        device: torch.device,
        progress: Progress | None = None,
    ) -> None:
        self.source, self.data, self.config, self.device = source, data, config, device
        self.indices = np.zeros(data.pool.max() + 1, np.int64)
        """The index in the pool of each of its rows."""
        self.indices[data.pool] = np.arange(len(data.pool))
        plain, labelled = self._embed(data.pool, None, progress), self.indices[data.labelled]
        if config.cached_views is not None:  # so that all the waiting comes before the run
            self._embed(np.concatenate([data.val, data.test]), None, progress)
        self.centre = (plain if config.neighbours else plain[labelled]).mean(0)
        self.damping, weak, nearest = from_main(lambda: _graph(plain - self.centre, config.neighbours))
        self.length = self._damped(plain[labelled]).norm(dim=1).mean().clamp(min=1e-12)
        views = [self._embed(data.pool, self._view(number), progress) for number in range(config.cached_views or 0)]
        self.weak = _standard(weak).to(device)
        self.strong = torch.cat([_standard(self._damped(each)) for each in (plain, *views)]).to(device)
        cached = np.arange(len(plain))[:, None] + len(plain) * np.arange(
            bool(views or config.neighbours), len(views) + 1
        )
        self.choices = np.hstack([cached, nearest])
        """`[pool, choices]`: the rows of `strong` that each image draws from."""
        targets = F.one_hot(torch.from_numpy(data.store.labels[data.labelled]).long()).to(weak)
        self.start = ridge(unit(weak[labelled]), targets - targets.mean(1, keepdim=True), PENALTY).T.contiguous()
        """The first weights, `[classes, dim]`."""

    def views(self, rows: np.ndarray, rng: np.random.Generator, device: torch.device) -> DrawView:
        indices = self.indices[rows]

        def draw(strong: bool) -> Tensor:
            chosen = self.choices[indices, rng.integers(self.choices.shape[1], size=len(rows))] if strong else indices
            return (self.strong if strong else self.weak)[send(chosen, device), :, None, None]

        return draw

    def guesses(self, model: FlatModel, rows: np.ndarray) -> Tensor:
        vectors = _standard(self._damped(self._embed(rows)))[:, :, None, None]
        with torch.no_grad():
            return torch.stack(model.classify(vectors.to(device_of(model))))

    def on_pixels(self, encoder: Encoder, layers: list[CosineLayer]) -> Network:
        """Return a network of `encoder` that gives an image the class that the mean of `layers` gives its vector."""
        weight = torch.stack([layer.directions.detach().cpu() for layer in layers]).mean(0) / self.length
        weight = weight if self.damping is None else weight @ self.damping.T
        network = Network(encoder, len(weight))
        network.linear.load_state_dict({"weight": weight, "bias": -weight @ self.centre})
        return network

    def _embed(self, rows: np.ndarray, view: View | None = None, progress: Progress | None = None) -> Tensor:
        parts = (embed_store(self.source, *each, self.device, view, progress) for each in self.data.by_store(rows))
        return torch.cat([part.vectors.cpu() for part in parts])

    def _view(self, number: int) -> View:
        """It is the same for every seed and method, so that they all share the cache."""
        return View(digest(asdict(self.config.strong), self.config.mirror, number), partial(self._augmented, number))

    def _augmented(self, number: int, pixels: np.ndarray) -> np.ndarray:
        rng = generator(int(digest(pixels.tobytes()), 16), "cached view", number)
        image = augment(as_batch(torch.tensor(pixels[None])), self.config.strong, bool(self.config.mirror), rng)
        return image[0].permute(1, 2, 0).round().clamp(0, 255).byte().contiguous().numpy()

    def _damped(self, vectors: Tensor) -> Tensor:
        return vectors - self.centre if self.damping is None else (vectors - self.centre) @ self.damping


def _graph(centred: Tensor, neighbours: int) -> tuple[Tensor | None, Tensor, np.ndarray]:
    """Return `A`, the propagated vectors, and the indices `[pool, few]` of each one's nearest neighbours."""
    if not neighbours:
        return None, centred, np.empty((len(centred), 0), np.int64)
    space = Space(centred.numpy(), neighbours)
    return space.damping, space.smooth, space.neighbours[:, :NEAREST].numpy()


def _standard(vectors: Tensor) -> Tensor:
    return unit(vectors) * math.sqrt(vectors.shape[1])
