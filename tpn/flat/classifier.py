"""The model of the flat track: one network, or several that are trained together."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from tpn.flat.config import NetworkConfig
from tpn.nets.batch_layers import BatchNorm, Dropout
from tpn.nets.cnn13 import CNN13
from tpn.nets.fast import FastNet
from tpn.nets.sharding import sharded
from tpn.nets.small_cnn import SmallCNN
from tpn.nets.wide_resnet import WideResNet
from tpn.runner.device import encode


class Classifier(nn.Module):
    def __init__(self, config: NetworkConfig, channels: int, size: int, classes: int, networks: int = 1) -> None:
        super().__init__()
        self.noise = config.noise
        self.networks = nn.ModuleList(_network(config, channels, size, classes) for _ in range(networks))
        for module in self.modules():
            if isinstance(module, Dropout) and not config.dropout:
                module.p = 0
            if isinstance(module, BatchNorm):
                module.shared = config.shared_statistics

    def forward(self, images: Tensor, network: int = 0) -> Tensor:
        """One network's logits `[images, classes]`, from `[images, channels, size, size]` in 0..1."""
        if self.training and self.noise:
            images = images + self.noise * torch.randn_like(images)

        def logits(share: Tensor) -> Tensor:
            return encode(self.networks[network], share.contiguous(memory_format=torch.channels_last))

        return sharded(logits, images) if self.training else logits(images)  # scoring shares out whole batches

    def features(self, images: Tensor) -> Tensor:
        """What the networks' last layers see, side by side: `[images, dim]`."""
        bodies = (nn.Sequential(*list(network.children())[:-1]) for network in self.networks)
        return torch.cat([body(images) for body in bodies], 1)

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


def _network(config: NetworkConfig, channels: int, size: int, classes: int) -> nn.Module:
    match config.name:
        case "fast":
            return FastNet(channels, size, classes, config.width)
        case "small_cnn":
            return SmallCNN(channels, size, classes)
        case "wrn_28_2":
            return WideResNet(channels, classes)
        case "cnn13":
            return CNN13(channels, classes)
