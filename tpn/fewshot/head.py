"""What a head is, and how one is found."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, Self, get_args

import torch
from torch import Tensor, nn

from episodes.config import check_range
from episodes.errors import InputError
from tpn.encoders.features import Features
from tpn.fewshot.config import HEADS, LARGEST_ALPHA
from tpn.plugins import check_options, load_plugin
from tpn.recipes import Settings

Kind = Literal["inductive", "transductive", "assumes equal counts"]


@dataclass(eq=False)
class Head(nn.Module, ABC):
    """From an episode's features to its queries' scores. A subclass's fields are its options.

    A head holds no episode between calls, and never sees a query's label or a class's count of queries.
    Any weights that it has are trained by `tpn.train`, and saved with the run.

    Example:
        >>> @dataclass(eq=False)
        ... class Cosine(tpn.Head):
        ...     temperature: float = 10.0
        ...
        ...     def forward(self, support, one_hot, queries):
        ...         return self.temperature * unit(queries.vectors) @ unit(one_hot.mT @ support.vectors).mT
    """

    kind: ClassVar[Kind] = "transductive"
    learns_sigma: ClassVar[bool] = False
    """Whether training gives the encoder TPN's scale network, so that `sigma` is learned and not fixed."""

    def __post_init__(self) -> None:
        super().__init__()
        check_options(self)
        if self.kind not in get_args(Kind):
            raise InputError(f"{type(self).__name__}.kind is {self.kind}; make it {', or '.join(get_args(Kind))}.")

    def build(self, dim: int) -> None:
        """Make any weights whose shapes depend on the length of the features."""

    def prepare(self, dim: int) -> Self:
        """Call `build` once, and give lazy layers their shapes."""
        if not vars(self).get("_is_built"):
            self.build(dim)
            self._is_built = True
        if any(map(nn.parameter.is_lazy, self.parameters())):
            with torch.no_grad():
                self.eval()(Features(torch.rand(1, 2, dim)), torch.eye(2)[None], Features(torch.rand(1, 2, dim)))
        return self

    @abstractmethod
    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        """The queries' scores `[episodes, queries, way]`. `one_hot` labels the support, `[episodes, support, way]`."""

    def alone(self, support: Features, one_hot: Tensor, unlabelled: Features, queries: Features) -> Tensor:
        """The same, where each query sees the `unlabelled` images but no other query. Override it to share work."""
        if self.kind == "inductive":
            return self.forward(support, one_hot, queries)
        each = [self(support, one_hot, Features.join([unlabelled, query]))[..., -1, :] for query in queries.split(1)]
        return torch.stack(each, -2)

    def trained_scores(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        """Those that the training loss covers: the queries', after the support's if the head gives them too."""
        return self.forward(support, one_hot, queries)


@dataclass(eq=False)
class GraphHead(Head):
    """A head that propagates over a graph of nearest neighbours, with a learned σ."""

    learns_sigma = True
    neighbours: int = 20
    alpha: float = 0.99

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 2, names="neighbours")
        check_range(self, 0, LARGEST_ALPHA, names="alpha")
        self.alpha_logit: nn.Parameter | None = None

    def learn_alpha(self) -> None:
        """As a logit: at α = 1 the system has no solution."""
        self.alpha_logit = nn.Parameter(torch.tensor(self.alpha).logit())

    @property
    def spread(self) -> Tensor | float:
        """α, with its gradient if it is learned."""
        return self.alpha if self.alpha_logit is None else self.alpha_logit.sigmoid().clamp(max=LARGEST_ALPHA)

    @property
    def learned_alpha(self) -> float:
        with torch.no_grad():
            return min(float(self.spread), LARGEST_ALPHA)


def load_head(name: str, options: Settings | None = None) -> Head:
    """The one `Head` defined in `heads/NAME.py`, or in `name` if that is a `.py` file."""
    head: Head = load_plugin(Head, HEADS, name, options or {})
    return head
