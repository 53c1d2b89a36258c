"""What a flat run's network is given for an image: here its pixels, augmented afresh for each view."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from episodes.augment.views import augment
from episodes.pixels import load_batch
from episodes.sampling.semi import Division
from tpn.flat.config import FlatConfig
from tpn.flat.model import FlatModel
from tpn.runner.device import device_of
from tpn.runner.inference import over_images

DrawView = Callable[[bool], Tensor]
"""Draws a new view of some images: a strong one if it is given true, and else a weak one."""


class Inputs(Protocol):
    def views(self, rows: np.ndarray, rng: np.random.Generator, device: torch.device) -> DrawView:
        """Return the views of `rows` of the pool, in which the store's own come before any others."""

    def guesses(self, model: FlatModel, rows: np.ndarray) -> Tensor:
        """Return the classes `[networks, rows]` that `model` gives to the store's `rows` as they are."""


class Pixels:
    def __init__(self, data: Division, config: FlatConfig) -> None:
        self.data, self.config = data, config

    def views(self, rows: np.ndarray, rng: np.random.Generator, device: torch.device) -> DrawView:
        images, config = cache(lambda: pool_images(self.data, rows, device)), self.config
        return lambda strong: (
            augment(images(), config.strong if strong else config.weak, bool(config.mirror), rng) / 255
        )

    def guesses(self, model: FlatModel, rows: np.ndarray) -> Tensor:
        store, size = self.data.store, model.networks[0].encoder.size
        return torch.stack(
            over_images(lambda images: model.classify(images / 255), store, rows, device_of(model), size)
        )


def pool_images(data: Division, rows: np.ndarray, device: torch.device) -> Tensor:
    """Load `rows`, in which those of the store come before those of the further unlabelled images."""
    parts = [load_batch(store, own, device) for store, own in data.by_store(rows)]
    return parts[0] if len(parts) == 1 else torch.cat(parts)
