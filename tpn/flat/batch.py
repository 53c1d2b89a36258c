"""What a method sees of one step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from episodes.augment.views import augment
from episodes.config import Augment
from tpn.flat.config import FlatConfig
from tpn.flat.model import FlatModel


@dataclass(frozen=True, eq=False)
class Batch:
    """Each call of a view draws a new one: `[images, channels, size, size]` in 0..1. No hidden label is in here."""

    labels: Tensor
    """`[labelled images]`."""
    shares: Tensor
    """`[classes]`: each one's share of the pool, by the run's `survey`, or else of the labelled images."""
    lean: Tensor
    """`[classes]`: added to logits, it moves them from the labelled images' shares to `shares`."""
    indices: Tensor
    """`[unlabelled images]`: each one's number in the pool, which stays the same for the whole run."""
    progress: float
    """The share of the run that is done."""
    teacher: FlatModel | None
    """The averaged weights, if the run keeps them."""
    rng: np.random.Generator
    """This step's random numbers, which the views draw from too."""
    _labelled: Tensor
    _unlabelled: Callable[[], Tensor]
    _config: FlatConfig

    def labelled(self) -> Tensor:
        return self._view(self._labelled, self._config.strong if self._config.strong_labelled else self._config.weak)

    def weak(self) -> Tensor:
        """Return the unlabelled images, lightly augmented."""
        return self._view(self._unlabelled(), self._config.weak)

    def strong(self) -> Tensor:
        """Return the same unlabelled images, heavily augmented."""
        return self._view(self._unlabelled(), self._config.strong)

    def _view(self, images: Tensor, amounts: Augment) -> Tensor:
        return augment(images, amounts, bool(self._config.mirror), self.rng) / 255
