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
    progress: float
    """The share of the run that is done."""
    teacher: FlatModel | None
    """The averaged weights, if the run keeps them."""
    _labelled: Tensor
    _unlabelled: Callable[[], Tensor]
    _config: FlatConfig
    _rng: np.random.Generator

    def labelled(self) -> Tensor:
        return self._view(self._labelled, self._config.strong if self._config.strong_labelled else self._config.weak)

    def weak(self) -> Tensor:
        """The unlabelled images, lightly augmented."""
        return self._view(self._unlabelled(), self._config.weak)

    def strong(self) -> Tensor:
        """The same unlabelled images, heavily augmented."""
        return self._view(self._unlabelled(), self._config.strong)

    def _view(self, images: Tensor, amounts: Augment) -> Tensor:
        return augment(images, amounts, bool(self._config.mirror), self._rng) / 255
