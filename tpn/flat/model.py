"""The model of the flat track: one network, or several that are trained together."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from torch import Tensor, nn

from tpn.encoders.encoder import Encoder
from tpn.flat.config import NetworkConfig
from tpn.nets.batch_layers import BatchNorm, Dropout
from tpn.nets.sharding import sharded


class Network(nn.Module):
    """An encoder and a linear layer, from images in 0..1 to logits."""

    def __init__(self, encoder: Encoder, classes: int) -> None:
        super().__init__()
        self.encoder, self.linear = encoder, nn.Linear(encoder.dim, classes)
        self.unit: float = encoder.architecture.options.get("deviation", 1.0)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.encoder(255 * images.contiguous(memory_format=torch.channels_last)))
        return logits


class FlatModel(nn.Module):
    def __init__(self, config: NetworkConfig, networks: Iterable[nn.Module]) -> None:
        super().__init__()
        self.noise = config.noise
        self.networks: Any = nn.ModuleList(networks)
        self.unit = cast(float, self.networks[0].unit)
        """One unit of the networks' input, in pixels of 0..1."""
        for module in self.modules():
            if isinstance(module, Dropout) and not config.dropout:
                module.p = 0
            if isinstance(module, BatchNorm):
                module.shared = config.shared_statistics

    def forward(self, images: Tensor, network: int = 0) -> Tensor:
        """One network's logits `[images, classes]`, from `[images, channels, size, size]` in 0..1."""
        if self.training and self.noise:
            images = images + self.unit * self.noise * torch.randn_like(images)
        # Scoring shares out whole batches.
        logits: Tensor = sharded(self.networks[network], images) if self.training else self.networks[network](images)
        return logits

    def classify(self, images: Tensor) -> list[Tensor]:
        """Each network's classes `[images]`."""
        return [self(images, network).argmax(1) for network in range(len(self.networks))]

    def together(self, *batches: Tensor, network: int = 0) -> tuple[Tensor, ...]:
        """Each batch's logits, from one pass, so that they share BatchNorm's statistics."""
        return tuple(self(torch.cat(batches), network).split([len(batch) for batch in batches]))

    @torch.no_grad()
    def guess(self, images: Tensor, network: int = 0) -> Tensor:
        """Logits with no gradient, for making targets."""
        logits: Tensor = self(images, network)
        return logits

    @contextmanager
    def statistics_frozen(self) -> Iterator[None]:
        """BatchNorm uses each batch's statistics as before, and leaves its running ones alone."""
        norms = [
            module for module in self.modules() if isinstance(module, nn.BatchNorm2d) and module.track_running_stats
        ]
        for norm in norms:
            norm.track_running_stats = False
        try:
            yield
        finally:
            for norm in norms:
                norm.track_running_stats = True
