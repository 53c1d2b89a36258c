"""The three kinds of model that can turn an image into a vector."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from episodes.files import digest
from tpn.predict.config import DEFAULT_ENCODER, EncoderConfig
from tpn.runner.model_file import model_path, read_about


class Model(NamedTuple):
    embed: Callable[[Tensor], Tensor]
    """From `[images, channels, size, size]` in 0..255 to `[images, dim]`."""
    size: int
    channels: int
    weights: str
    """A hash. They can change under one name: on a hub, or in a run that is still training."""


class Encoder:
    """Loading the model takes seconds, so it waits until there is an image to embed."""

    def __init__(self, config: EncoderConfig, device: torch.device) -> None:
        self.config, self.device = config, device
        self.file = model_path(config.run) if config.run else None
        self.name = digest(self.file.read_bytes()) if self.file else digest(self._timm_name, config.size)
        is_ours = self.file and self.file.suffix != ".t7"
        self.levels = read_about(self.file).get("levels", {}) if self.file and is_ours else {}

    @cached_property
    def model(self) -> Model:
        if self.file:
            return _trained(self.file, self.device)
        return _pretrained(self._timm_name, self.config.size, self.device)

    @property
    def _timm_name(self) -> str:
        return self.config.encoder or DEFAULT_ENCODER


def _pretrained(name: str, size: int | None, device: torch.device) -> Model:
    from tpn.nets.pretrained import Pretrained

    network = Pretrained(name, size)
    weights = digest(network.size, *(weight.detach().numpy().tobytes() for weight in network.parameters()))
    return Model(network.to(device), network.size, 3, weights)


def _trained(path: Path, device: torch.device) -> Model:
    from tpn.fewshot.authors import SUFFIX as AUTHORS
    from tpn.fewshot.trained import Trained
    from tpn.flat.trained import TRACK as FLAT
    from tpn.flat.trained import load_classifier

    weights = digest(path.read_bytes())
    if path.suffix != AUTHORS and (about := read_about(path)).get("track") == FLAT:
        classifier, size = load_classifier(path)[0].to(device), about["config"]["size"]
        return Model(lambda images: classifier.features(images / 255), size, about["channels"], weights)
    trained = Trained.load(path)
    assert trained.config.size
    return Model(trained.model.to(device).vectors, trained.config.size, trained.channels, weights)
