"""What the runner asks of a track."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from torch import Tensor, nn

from tpn.runner.config import Optimiser


class Step(NamedTuple):
    number: int
    """In the whole run, from 0. A batch is a pure function of this and the seed."""
    progress: float
    """The share of the phase that is done."""
    averaged: nn.Module | None = None
    """The running average of the task's model, if the phase keeps one."""


class Task(nn.Module, ABC):
    """The runner trains all of a task's parameters and checkpoints its `state_dict`. Only `model` is kept."""

    model: nn.Module
    keeps_best: bool
    """Whether the model with the phase's best validation accuracy is kept, or the last."""
    memory_settings = "`size`"
    """What the user can lower if memory runs out."""

    @abstractmethod
    def loss(self, step: Step) -> dict[str, Tensor]:
        """Scalars to log. The one named `loss` is minimised. With several processes, their means are taken."""

    def settle(self, model: nn.Module) -> None:
        """Measure any part of `model` that is not trained, before it is validated or saved."""

    @abstractmethod
    def validate(self, model: nn.Module) -> dict[str, float]:
        """Figures of `model`, with `accuracy` among them if the best is kept. Training mode and gradients are off."""


@dataclass(frozen=True)
class Phase:
    task: Task
    steps: int
    optimiser: Optimiser
    average: float = 0.0
    """The decay of the averaged weights, which are then what is validated and kept. 0 keeps none."""


def divide(steps: int, shares: list[float]) -> list[int]:
    """Whole numbers in the proportion of `shares` that add up to `steps`."""
    ends = [round(steps * end / sum(shares)) for end in accumulate(shares)]
    return [end - start for start, end in pairwise([0, *ends])]
