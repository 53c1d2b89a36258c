"""What a method is, and how one is found."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from tpn.flat.batch import Batch
from tpn.flat.config import METHODS
from tpn.flat.model import FlatModel
from tpn.plugins import check_options, load_plugin
from tpn.recipes import Settings


class Terms(NamedTuple):
    """What a method's `loss` returns.

    Example:
        >>> tpn.Terms(model(batch.labelled()), unlabelled=0.0)
    """

    labelled: Tensor
    """The logits `[labelled images, classes]`, or `[networks, ...]` for several. The task makes `L_s` of them."""
    unlabelled: Tensor | float | dict[str, Tensor] = 0.0
    """The rest of the loss: a scalar, or several by name, which are added and logged apart. The task ramps it up."""
    used: Tensor | None = None
    """`[unlabelled images]`: how much of each pseudo-label was used, from 0 to 1. For the log."""
    labelled_loss: Tensor | None = None
    """The method's own `L_s`, in place of the cross-entropy of `labelled`."""


@dataclass(eq=False)
class Method(nn.Module, ABC):
    """A subclass's fields are its `options`. Buffers that it registers in `__post_init__` are saved with the run.

    Example:
        >>> @dataclass(eq=False)
        ... class Entropy(tpn.Method):
        ...     def loss(self, model, batch):
        ...         labelled, p = model.together(batch.labelled(), batch.weak())
        ...         return tpn.Terms(labelled, entropy(p).mean())
    """

    classes: int
    networks: ClassVar[int] = 1

    def __post_init__(self) -> None:
        super().__init__()
        check_options(self)

    def build(self, images: int) -> None:
        """Register any buffer that has a row for each of the pool's `images`. `batch.indices` picks the rows."""

    @property
    def options(self) -> Settings:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    @abstractmethod
    def loss(self, model: FlatModel, batch: Batch) -> Terms: ...


def load_method(name: str, classes: int, options: Settings) -> Method:
    """The one `Method` defined in `methods/NAME.py`, or in `name` if that is a `.py` file."""
    method: Method = load_plugin(Method, METHODS, name, options, {"classes": classes})
    return method
