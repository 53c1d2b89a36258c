"""The one interface of encoders."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from episodes.augment.geometry import fixed_view
from episodes.errors import InputError
from episodes.reading.depth import Levels
from episodes.seen import Seen
from episodes.store import Store
from tpn.encoders.config import Architecture
from tpn.encoders.features import Features
from tpn.nets.cnn13 import CNN13
from tpn.nets.conv4 import Conv4
from tpn.nets.fast import FastNet
from tpn.nets.pooling import CovariancePooling, MeanPooling
from tpn.nets.resnet12 import ResNet12
from tpn.nets.scale import FIRST_SIGMA, ScaleNetwork
from tpn.nets.small_cnn import SmallCNN
from tpn.nets.whitening import Whitening
from tpn.nets.wide_resnet import WideResNet
from tpn.nets.zca import ZCA
from tpn.plugins import import_users, is_users, own_subclasses
from tpn.runner.config import ExtraView
from tpn.runner.device import encode

TO_MAPS = {"conv4": Conv4, "resnet12": ResNet12}
TO_VECTORS = {"fast": FastNet, "small_cnn": SmallCNN, "wrn_28_2": WideResNet, "cnn13": CNN13}  # from pixels in 0..1
FEWEST_FOR_COVARIANCE = 5  # positions in a map
SMALLEST_SCALED = 32  # px

_single_view: ContextVar[bool] = ContextVar("single view", default=False)


@contextmanager
def single_view() -> Iterator[None]:
    """Leave out every encoder's extra views, as a flat run's step does even of a teacher or a frozen encoder."""
    token = _single_view.set(True)
    try:
        yield
    finally:
        _single_view.reset(token)


class Encoder(nn.Module):
    """Turns float images `[images, channels, size, size]` in 0..255 into vectors `[images, dim]`.

    It is a network, which gives maps or vectors, then pooling, and optionally TPN's scale network for σ.
    `tpn.load_encoder` makes one from a name, a file, a run or any module.
    """

    def __init__(self, architecture: Architecture, network: nn.Module | None = None) -> None:
        super().__init__()
        self.architecture, self.size, self.channels = architecture, architecture.size, architecture.channels
        self.levels: Levels = {}
        """How the images of over 8 bits that it knows were scaled."""
        self.seen: dict[str, Seen] = {}
        """What it was trained on here, under `train`, and validated on, under `val`."""
        self.pretraining = ""
        """The name of the outside weights that it started from, if any."""
        self.frozen = False
        self.network = _build_network(architecture) if network is None else network
        self.zca = ZCA(**architecture.options["zca"]) if "zca" in architecture.options else None
        maps = self._probe()
        self.scale = ScaleNetwork(maps.shape[1]) if architecture.sigma else None
        self.pooling: nn.Module = nn.Flatten()
        self.whitening: nn.Module = nn.Identity()
        if architecture.pooling != "flat":
            has_room = architecture.pooling == "covariance" and maps[0, 0].numel() >= FEWEST_FOR_COVARIANCE
            self.pooling = (CovariancePooling if has_room else MeanPooling)(maps.shape[1])
            self.whitening = Whitening(self.pooling.dim)
        with torch.no_grad():
            self.dim: int = self.eval().whitening(self.pooling(maps)).shape[1]
        self.train()

    def forward(self, images: Tensor) -> Tensor:
        vectors: Tensor = self.whitening(self.pooled(images))
        return vectors

    def pooled(self, images: Tensor) -> Tensor:
        """Return the vectors before any whitening."""
        return self._with_extra_views(self.pooling(self.maps(images)), images)

    def features(self, images: Tensor) -> Features:
        """Return the vectors together with σ."""
        maps = self.maps(images)
        return self.from_maps(maps, self._with_extra_views(self.pooling(maps), images))

    def maps(self, images: Tensor) -> Tensor:
        """Return the network's output `[images, channels, height, width]`. A vector is a map of one position."""
        if self.zca:
            images = self.zca(images)
        elif "deviation" in (options := self.architecture.options):
            images = (images / 255 - options["mean"]) / options["deviation"]
        elif self.architecture.name in TO_VECTORS:
            images = images / 255
        maps = encode(self.network, images)
        return maps[:, :, None, None] if maps.dim() == 2 else maps

    def from_maps(self, maps: Tensor, pooled: Tensor | None = None) -> Features:
        features = Features(self.whitening(self.pooling(maps) if pooled is None else pooled))
        if self.scale is None:
            return features
        sigma = self.scale(F.max_pool2d(maps, 2) if isinstance(self.pooling, CovariancePooling) else maps)
        bounded = self.architecture.sigma == "bounded"
        return Features(features.vectors, features.sigma * (sigma - FIRST_SIGMA).tanh().exp() if bounded else sigma)

    def add_views(self, views: list[ExtraView], mirror: bool) -> Self:
        """Average over `views`, or else those that it has, as far as `mirror` and the network's sizes allow."""
        asked = [{"crop": view.crop, "size": self.scaled_size(view.scale), "mirror": view.mirror} for view in views]
        allowed = [view | {"mirror": view["mirror"] and mirror} for view in asked or self.architecture.extra_views]
        itself = {"crop": 0, "size": self.size, "mirror": False}
        self.architecture = replace(self.architecture, extra_views=[view for view in allowed if view != itself])
        return self.train()

    def _with_extra_views(self, pooled: Tensor, images: Tensor) -> Tensor:
        if self.training or not (views := self.architecture.extra_views) or _single_view.get():
            return pooled
        for view in views:
            pooled = pooled + self.pooling(self.maps(fixed_view(images, **view)))
        return pooled / (1 + len(views))

    def learns_from(self, store: Store, seen: dict[str, Seen]) -> None:
        """Record the data of a run, beside that of any earlier one."""
        self.levels = store.levels | self.levels
        self.seen = self.seen | {
            split: self.seen[split] | new if split in self.seen else new for split, new in seen.items()
        }

    def train(self, mode: bool = True) -> Self:
        super().train(mode and not self.frozen)
        if self.scale is not None:
            self.scale.train(mode)
        return self

    def freeze(self, frozen: bool = True) -> Self:
        """Keep the weights and statistics of all but the scale network as they are, or let them learn again."""
        if frozen and not self.frozen:
            self._thawed = [
                weight for weight in (*self.network.parameters(), *self.pooling.parameters()) if weight.requires_grad
            ]
        for weight in self._thawed if frozen != self.frozen else ():
            weight.requires_grad_(not frozen)
        self.frozen = frozen
        return self

    @torch.no_grad()
    def scaled_size(self, scale: float) -> int:
        """Return that share of its size if such images give vectors of the same length, and else its own size."""
        size = max(min(self.size, SMALLEST_SCALED), round(scale * self.size))
        try:
            return size if self.eval()(torch.zeros(2, self.channels, size, size)).shape[1] == self.dim else self.size
        except (AssertionError, RuntimeError, ValueError):
            return self.size

    @torch.no_grad()
    def _probe(self) -> Tensor:
        name, shape = self.architecture.name, [2, self.channels, self.size, self.size]
        try:
            maps = self.network.eval()(torch.zeros(shape))
        except (AssertionError, RuntimeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"The encoder {name} cannot take images of {shape} ({reason}); try another `size`."
            ) from error
        if not isinstance(maps, Tensor) or maps.dim() not in (2, 4):
            given = f"a tensor of {list(maps.shape)}" if isinstance(maps, Tensor) else f"a {type(maps).__name__}"
            raise InputError(
                f"The encoder {name} gave {given}; return [images, dim] or [images, channels, height, width]."
            )
        return maps[:, :, None, None] if maps.dim() == 2 else maps


class _SideBySide(nn.ModuleList):
    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([encoder(images) for encoder in self], 1)


def users_network(name: str) -> Any:
    """Return the user's module, or what their file has for making one: `Encoder`, or else its only module class."""
    found = import_users(name)
    if isinstance(found, nn.Module):
        return found
    if len(kinds := [found.Encoder] if hasattr(found, "Encoder") else own_subclasses(found, nn.Module)) != 1:
        raise InputError(
            f"{name} defines {len(kinds)} modules; call the class or function that makes the encoder Encoder."
        )
    return kinds[0]


def _build_network(architecture: Architecture) -> nn.Module:
    if (name := architecture.name) == "side by side":
        return _SideBySide(Encoder(Architecture(**each)) for each in architecture.options["each"])
    if isinstance(make := users_network(name) if is_users(name) else {**TO_MAPS, **TO_VECTORS}.get(name), nn.Module):
        return make
    if make is None:
        from tpn.encoders.pretrained import TimmNetwork  # timm takes seconds to import

        return TimmNetwork(architecture)
    known = {"channels": architecture.channels, "size": architecture.size, **architecture.options}
    known |= {"last_pool": architecture.pooling != "covariance"}
    wanted = inspect.signature(make).parameters.values()
    if lacking := [
        each.name for each in wanted if each.default is each.empty and each.name not in (*known, "args", "kwargs")
    ]:
        raise InputError(f"The encoder in {name} needs the argument {lacking[0]}; give that a default.")
    network: nn.Module = make(**{each.name: known[each.name] for each in wanted if each.name in known})
    return network
