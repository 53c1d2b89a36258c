"""The Transductive Propagation Network."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tpn.fewshot.config import ModelConfig
from tpn.fewshot.features import Features
from tpn.fewshot.head import GraphHead, load_head
from tpn.nets.conv4 import Conv4
from tpn.nets.pooling import CovariancePooling, MeanPooling
from tpn.nets.resnet12 import ResNet12
from tpn.nets.scale import FIRST_SIGMA, ScaleNetwork
from tpn.nets.whitening import Whitening
from tpn.runner.device import encode

LOG_SIGMA = -1.0  # the middle of a bounded σ's range, against the features' root mean square
ENCODERS: dict[str, type[Conv4 | ResNet12]] = {"conv4": Conv4, "resnet12": ResNet12}
POOLINGS: dict[str, type[MeanPooling | CovariancePooling]] = {"mean": MeanPooling, "covariance": CovariancePooling}


class TPN(nn.Module):
    """Two steps: calling the model is per image and can be cached; `head` is per episode.

    Images are `[images, channels, size, size]` in 0..255.
    """

    def __init__(self, channels: int, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = ENCODERS[config.encoder](channels, last_pool=config.pooling != "covariance")
        self.scale = ScaleNetwork(self.encoder.width)
        self.pooling: nn.Module = nn.Flatten()
        self.whitening: nn.Module = nn.Identity()
        if config.pooling in POOLINGS:
            self.pooling = POOLINGS[config.pooling](self.encoder.width)
            self.whitening = Whitening(self.pooling.dim)
        self.head = cast(GraphHead, load_head(config.head, {"neighbours": config.neighbours, "alpha": config.alpha}))
        if config.learn_alpha:
            self.head.learn_alpha()

    def forward(self, images: Tensor, freeze_encoder: bool = False) -> Features:
        with torch.set_grad_enabled(torch.is_grad_enabled() and not freeze_encoder):
            maps = encode(self.encoder, images)
            vectors = self.whitening(self.pooling(maps))
        sigma = self.scale(F.max_pool2d(maps, 2) if self.config.pooling == "covariance" else maps)
        if self.config.bounded_sigma or self.config.pooling != "flat":
            sigma = (vectors.square().mean(1) + 1e-8).sqrt() * torch.exp(LOG_SIGMA + (sigma - FIRST_SIGMA).tanh())
        return Features(vectors, sigma)

    def pooled(self, images: Tensor) -> Tensor:
        vectors: Tensor = self.pooling(encode(self.encoder, images))
        return vectors

    def vectors(self, images: Tensor) -> Tensor:
        """The features without σ."""
        vectors: Tensor = self.whitening(self.pooled(images))
        return vectors
