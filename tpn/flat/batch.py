"""What a method sees of one step."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from tpn.flat.inputs import DrawView
from tpn.flat.model import FlatModel


@dataclass(frozen=True, eq=False)
class Batch:
    """Each call of a view draws a new one: `[images, channels, size, size]` in 0..1. No hidden label is in here.

    With a frozen encoder's cached vectors, a view is `[images, dim, 1, 1]`.
    """

    labels: Tensor
    """`[labelled images]`."""
    shares: Tensor
    """`[classes]`: each one's share of the pool, by the run's `survey`, or else of the labelled images."""
    lean: Tensor
    """`[unlabelled images, classes]`: added to their logits, it leans them to `shares` and to the run's `hints`."""
    indices: Tensor
    """`[unlabelled images]`: each one's number in the pool, which stays the same for the whole run."""
    progress: float
    """The share of the run that is done."""
    teacher: FlatModel | None
    """The averaged weights, if the run keeps them."""
    rng: np.random.Generator
    """This step's random numbers, which the views draw from too."""
    _labelled: DrawView
    _unlabelled: DrawView
    _strong_labelled: bool

    def labelled(self) -> Tensor:
        return self._labelled(self._strong_labelled)

    def weak(self) -> Tensor:
        """Return the unlabelled images, lightly augmented."""
        return self._unlabelled(False)

    def strong(self) -> Tensor:
        """Return the same unlabelled images, heavily augmented."""
        return self._unlabelled(True)
