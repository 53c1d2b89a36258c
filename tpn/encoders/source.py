"""From what a user names to an encoder: a built-in network, a model of timm's, a file of code, a module or a run."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import nn

from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.files import cache_folder, digest, replacing
from episodes.reading.depth import Levels
from episodes.source import LARGEST_DEFAULT_SIZE
from episodes.store import Store
from tpn.encoders.config import BUILT_IN, DEFAULT_ENCODER, Architecture, Pooling, Sigma, absolute_name, kind_of
from tpn.encoders.encoder import Encoder, users_network
from tpn.encoders.model_file import ModelFile
from tpn.plugins import is_users, register
from tpn.runner.device import seeded

EncoderLike = str | os.PathLike[str] | nn.Module | None
"""A name, a path or a module. None is the default, DINOv2-small."""


def load_encoder(encoder: EncoderLike = None, size: int | None = None) -> Encoder:
    """Return an encoder: a module from float images `[images, channels, size, size]` in 0..255 to `[images, dim]`.

    Args:
        encoder: The name of a model in timm (also `hf-hub:REPO` and `local-dir:FOLDER`), a run, a model's file,
            a `.py` file, or a module. By default DINOv2-small. A built-in name, such as `conv4`, has random weights.
        size: The side of its images. By default the encoder's own.

    Example:
        >>> encoder = tpn.load_encoder("resnet18.a1_in1k")
        >>> encoder(torch.zeros(1, 3, encoder.size, encoder.size)).shape
        torch.Size([1, 512])
    """
    return EncoderSource(encoder, size).encoder


class EncoderSource:
    """An encoder that is not loaded yet. That takes seconds, which are spared if the cache has every image."""

    def __init__(self, encoder: EncoderLike | ModelFile = None, size: int | None = None, channels: int = 0) -> None:
        named = encoder.path if isinstance(encoder, ModelFile) else DEFAULT_ENCODER if encoder is None else encoder
        self.name = register(named) if isinstance(named, nn.Module) else absolute_name(os.fspath(named))
        self.kind, self.size, self.channels = kind_of(self.name), size, channels
        self.file = (
            encoder if isinstance(encoder, ModelFile) else ModelFile.read(self.name) if self.kind == "model" else None
        )
        self.converted: dict[str, Any] = {}
        """Its forms for OpenVINO by precision, which are kept from one call to the next."""
        self.levels: Levels = self.file.about["levels"] if self.file else {}
        self.pretraining: str = self.file.about["pretraining"] if self.file else self.name * (self.kind == "timm")
        if self.file:
            if size not in (None, self.file.architecture.size):
                raise InputError(f"{self.name} has its own size, {self.file.architecture.size} px; leave out `size`.")
            self.size, self.channels = self.file.architecture.size, self.file.architecture.channels
        elif self.kind == "code":
            with seeded(0, "weights"):
                made = users_network(self.name)
            first = (
                next((each for each in made.modules() if isinstance(each, nn.Conv2d)), None)
                if isinstance(made, nn.Module)
                else None
            )
            self.size, self.channels = (
                size or getattr(made, "size", None),
                getattr(made, "channels", first.in_channels if first else channels),
            )

    def open_store(self, data: str, label_column: str | None, smallest: int) -> Store:
        """Open `data` in the shape that the encoder takes. An encoder with no shape of its own takes the data's."""
        if self.pretraining:  # It enlarges images itself, which spares the store tens of gigabytes.
            largest = self.size or (self.shape[0] if self.is_known else self._architectures[0].size)
            return open_store(data, label_column=label_column, levels=self.levels, largest=largest)
        store = open_store(data, self.size, self.channels or None, smallest, label_column, self.levels)
        self.size, self.channels = store.size, store.channels
        return store

    def build(self, pooling: Pooling = "flat", sigma: Sigma = None, **options: Any) -> Encoder:
        """Return a new encoder to train, with any weights that the source has. A run keeps its own pooling."""
        if self.file:
            saved = self.file.encoder()
            encoder = Encoder(
                replace(saved.architecture, sigma=sigma and (saved.architecture.sigma or sigma)), saved.network
            )
            encoder.load_state_dict(saved.state_dict(), strict=False)
            encoder.seen = saved.seen
        elif self.kind == "timm":
            encoder = self._pretrained(self._architectures, pooling, sigma)
        else:
            shape = self.size or LARGEST_DEFAULT_SIZE, self.channels or 3
            encoder = Encoder(Architecture(self.name, *shape, options if self.name in BUILT_IN else {}, pooling, sigma))
        encoder.levels, encoder.pretraining = self.levels, self.pretraining
        return encoder

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder as it is, in evaluation mode."""
        with seeded(0, "weights"):
            return (self.file.encoder() if self.file else self.build()).eval()

    @cached_property
    def cache_name(self) -> str:
        """The name of its cache, known without loading it wherever that is safe."""
        if self.file and not is_users(self.file.about["architecture"]["name"]):
            return str(self.file.about.get("cache_name") or self.file.fingerprint)
        return digest(self.name, self.size) if self._is_on_hub else self.fingerprint

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever its vectors would. Weights can change under one name, on a hub or in a run that goes on."""
        if self.file and not is_users(self.file.about["architecture"]["name"]):
            return str(self.file.about.get("encoder_fingerprint") or self.file.fingerprint)
        return str(self._remembered.get("fingerprint") or self._measured)

    @property
    def shape(self) -> tuple[int, int]:
        """Its images' size and channels."""
        known = (self.size, self.channels) if self.file else self._remembered.get("shape")
        size, channels = known or (self.encoder.size, self.encoder.channels)
        return int(size or 0), channels

    def checked_encoder(self) -> Encoder:
        """Return the encoder, which must be the one that `fingerprint` stood for before it was loaded."""
        if self._remembered and self._measured != self.fingerprint:
            raise InputError(f"The weights of {self.name} have changed since their last use; run this again.")
        return self.encoder

    @property
    def is_known(self) -> bool:
        """Whether its fingerprint can be had without a hub."""
        return not self._is_on_hub or bool(self._remembered)

    @property
    def _is_on_hub(self) -> bool:
        return self.kind == "timm" and not self.name.startswith("local-dir:")

    @property
    def _note(self) -> Path:
        return cache_folder() / "embeddings" / f"{self.cache_name}.json"

    @cached_property
    def _remembered(self) -> dict[str, Any]:
        """What a hub's model was when it was last loaded."""
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._note.read_bytes())) if self._is_on_hub else {}
        return {}

    @cached_property
    def _measured(self) -> str:
        encoder = self.encoder.cpu()
        parts = [encoder.size, *(weight.detach().float().numpy().tobytes() for weight in encoder.parameters())]
        if self._is_on_hub:
            fingerprint = digest(*parts, *filter(None, [encoder.architecture.options["pool"]]))
            self._note.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._note) as partial:
                partial.write_text(json.dumps({"fingerprint": fingerprint, "shape": [encoder.size, encoder.channels]}))
            return fingerprint
        with torch.no_grad(), seeded(0, "fingerprint"):  # What it gives for one image stands for its code.
            images = 255 * torch.rand(2, encoder.channels, encoder.size, encoder.size)
            return digest(*parts, encoder(images).numpy().tobytes())

    @cached_property
    def _architectures(self) -> list[Architecture]:
        from tpn.encoders.pretrained import timm_architectures  # timm takes seconds to import

        return timm_architectures(self.name, self.size)

    def _pretrained(self, architectures: list[Architecture], pooling: Pooling, sigma: Sigma) -> Encoder:
        from tpn.encoders.pretrained import TimmNetwork, WrongSize

        try:
            return Encoder(
                replace(architectures[0], pooling=pooling, sigma=sigma), TimmNetwork(architectures[0], self.name)
            )
        except WrongSize:
            if len(architectures) == 1:
                raise
            return self._pretrained(architectures[1:], pooling, sigma)
