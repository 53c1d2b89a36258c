"""From what a user names to an encoder: a built-in network, a model of timm's, a file of code, a module or a run."""

import copy
import json
import logging
import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import nn

from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.files import cache_folder, digest, replacing
from episodes.reading.depth import Levels
from episodes.seen import Seen
from episodes.source import LARGEST_DEFAULT_SIZE
from episodes.store import Store
from tpn.encoders.config import BUILT_IN, DEFAULT_ENCODER, Architecture, Pooling, Sigma, absolute_name, kind_of
from tpn.encoders.encoder import Encoder, users_network
from tpn.encoders.model_file import ModelFile
from tpn.plugins import register
from tpn.runner.device import seeded

log = logging.getLogger(__name__)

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
    """Knows an encoder's name, shape and history, and loads it only when it is needed, since that takes seconds."""

    def __init__(self, encoder: EncoderLike | ModelFile = None, size: int | None = None, channels: int = 0) -> None:
        self.file = encoder if isinstance(encoder, ModelFile) else None
        named = encoder.path if isinstance(encoder, ModelFile) else DEFAULT_ENCODER if encoder is None else encoder
        self.name = absolute_name(os.fspath(named)) if isinstance(named, str | os.PathLike) else register(named)
        self.kind, self.size, self.channels = kind_of(self.name), size, channels
        self.levels: Levels = {}
        self.seen: dict[str, Seen] = {}
        self.pretraining = self.name if self.kind == "timm" else ""
        self.module: nn.Module | None = None
        """A copy of the user's module, as it was when it was given."""
        self.converted: dict[str, Any] = {}
        """Its forms for OpenVINO by precision, which are kept from one call to the next."""
        if self.kind == "model":
            self._take_file(self.file or ModelFile.read(self.name))
        elif self.kind == "code":
            with seeded(0, "weights"):
                self._take_code(users_network(self.name))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"converted": {}}  # OpenVINO's objects cannot be pickled.

    def as_it_is(self) -> Self:
        """Say so if an encoder that will not be trained may never have been."""
        if self.kind == "built-in":
            log.warning("%s has not been trained, so its weights are random.", self.name)
        elif self.name.endswith(".py"):
            log.warning("%s is not trained here, so its weights are random unless it loads some.", Path(self.name).name)
        return self

    def _take_file(self, file: ModelFile) -> None:
        if self.size not in (None, file.architecture.size):
            raise InputError(f"{self.name} has its own size, {file.architecture.size} px; leave out `size`.")
        self.file, self.size, self.channels = file, file.architecture.size, file.architecture.channels
        self.levels, self.seen, self.pretraining = file.about["levels"], file.seen, file.about["pretraining"]

    def _take_code(self, made: Any) -> None:
        """`made` is a module, or a class or function that makes one."""
        if isinstance(made, nn.Module):
            convolutions = (layer for layer in made.modules() if isinstance(layer, nn.Conv2d))
            self.module, self.channels = made, getattr(next(convolutions, None), "in_channels", self.channels)
        if isinstance(made, Encoder):
            self.levels, self.seen, self.pretraining = made.levels, made.seen, made.pretraining
        self.size, self.channels = self.size or getattr(made, "size", None), getattr(made, "channels", self.channels)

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
        if self.file or (type(self.module) is Encoder and self.module.size == self.size):
            saved = self.file.encoder() if self.file else cast(Encoder, copy.deepcopy(self.module))
            sigma = sigma and (saved.architecture.sigma or sigma)
            encoder = Encoder(replace(saved.architecture, sigma=sigma), saved.network)
            encoder.load_state_dict(saved.state_dict(), strict=False)
        elif self.kind == "timm":
            encoder = self._pretrained(self._architectures, pooling, sigma)
        else:
            shape = self.size or LARGEST_DEFAULT_SIZE, self.channels or 3
            architecture = Architecture(self.name, *shape, options if self.name in BUILT_IN else {}, pooling, sigma)
            encoder = Encoder(architecture, copy.deepcopy(self.module))
        encoder.levels, encoder.seen, encoder.pretraining = self.levels, self.seen, self.pretraining
        return encoder

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder as it is, in evaluation mode."""
        with seeded(0, "weights"):
            return (self.file.encoder() if self.file else self.build()).eval()

    @cached_property
    def cache_name(self) -> str:
        """The name of its cache, known without loading it wherever that is safe."""
        if self.file and not self.file.needs_users_code:
            return str(self.file.about.get("cache_name") or self.file.fingerprint)
        return digest(self.name, self.size) if self._is_on_hub else self.fingerprint

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever its vectors would. Weights can change under one name, on a hub or in a run that goes on."""
        if self.file and not self.file.needs_users_code:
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
    def trained_in_bfloat16(self) -> bool:
        return bool(self.file and self.file.about.get("config", {}).get("mixed_precision"))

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
        with torch.no_grad(), seeded(0, "fingerprint"):  # Its output on fixed images shows any change of its code.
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
