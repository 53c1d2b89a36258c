"""The three kinds of model that can turn an image into a vector."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from episodes.files import digest
from tpn.fewshot.authors import SUFFIX as AUTHORS
from tpn.fewshot.trained import Trained
from tpn.flat.train import TRACK as FLAT
from tpn.flat.train import load_classifier
from tpn.predict.config import DEFAULT_ENCODER, EncoderConfig
from tpn.runner.model_file import model_path, read_about


@dataclass(frozen=True)
class Encoder:
    embed: Callable[[Tensor], Tensor]
    """From `[images, channels, size, size]` in 0..255 to `[images, dim]`."""
    size: int
    channels: int
    key: str
    """Differs between any two encoders that give different vectors."""


def load_encoder(config: EncoderConfig, device: torch.device) -> Encoder:
    if not config.run:
        from tpn.nets.pretrained import Pretrained  # timm takes seconds to import

        name = config.encoder or DEFAULT_ENCODER
        pretrained = Pretrained(name, config.size)
        key = digest(name, pretrained.size, *(weight.detach().numpy().tobytes() for weight in pretrained.parameters()))
        return Encoder(pretrained.to(device), pretrained.size, 3, key)
    path = model_path(config.run)
    key = digest(path.read_bytes())
    if path.suffix != AUTHORS and (about := read_about(path)).get("track") == FLAT:
        classifier = load_classifier(path)[0].to(device)
        return Encoder(
            lambda images: classifier.features(images / 255), about["config"]["size"], about["channels"], key
        )
    trained = Trained.load(path)
    assert trained.config.size
    return Encoder(trained.model.to(device).vectors, trained.config.size, trained.channels, key)
