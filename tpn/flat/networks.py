"""What a flat run trains: new networks, a linear layer on a frozen encoder, or that with the encoder's last blocks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from episodes.pixels import load_batch
from episodes.seen import Seen
from tpn.encoders.embedding import Progress
from tpn.encoders.encoder import Encoder
from tpn.encoders.finetuning import thaw_last
from tpn.encoders.source import EncoderSource
from tpn.flat.frozen import CosineLayer, Vectors
from tpn.flat.inputs import Inputs, Pixels
from tpn.flat.model import FlatModel, Network
from tpn.flat.plan import FlatPlan
from tpn.flat.trained import save_model
from tpn.nets.zca import FITTED_IMAGES, fit_zca
from tpn.runner.device import seeded

MOMENT_IMAGES = 2000


@dataclass(frozen=True, eq=False)
class Setup:
    model: FlatModel
    inputs: Inputs
    save: Callable[[FlatModel, Path], None]
    """Writes `model`, or its averaged weights, as a model that takes images."""
    pretraining: str
    """The name of the outside weights that the encoder has or started from, if any."""
    fingerprints: list[str] = field(default_factory=list)
    """That of an encoder which the checkpoint does not hold."""


def set_up(plan: FlatPlan, networks: int, device: torch.device, progress: Progress | None = None) -> Setup:
    """`progress` is told of any embedding, which can take an hour."""
    config, data = plan.config, plan.data
    source = EncoderSource(config.encoder_name, config.size, data.store.channels)
    if config.cached_views is not None:
        return _on_vectors(plan, networks, Vectors(source.as_it_is(), data, config, device, progress))
    vectors = Vectors(source, data, config, device, progress) if config.encoder_is_trained else None
    options = {"width": config.network.width, "growth": config.network.growth, **_input_options(plan)}

    def new_network() -> Network:
        encoder = _learning_from(plan, source.build(**options))
        encoder.add_views(config.extra_views, bool(config.mirror))
        if vectors:  # A random layer is slow to learn from a few labels, and its gradients would spoil the encoder.
            return vectors.on_pixels(thaw_last(encoder, config.finetune), [CosineLayer(vectors.start)])
        return Network(encoder, len(data.store.class_names))

    with seeded(config.seed, "weights"):
        model = FlatModel(config.network, (new_network() for _ in range(networks)))
    return Setup(model, Pixels(data, config), partial(save_model, config, data.store.class_names), source.pretraining)


def _on_vectors(plan: FlatPlan, networks: int, vectors: Vectors) -> Setup:
    config, source = plan.config, vectors.source
    encoder = cache(lambda: _learning_from(plan, source.checked_encoder()))
    same_cache = {"cache_name": source.cache_name, "encoder_fingerprint": source.fingerprint}

    def save(model: FlatModel, path: Path) -> None:
        with seeded(0, "weights"):
            whole = FlatModel(config.network, [vectors.on_pixels(encoder(), model.networks)])
        save_model(config, plan.data.store.class_names, whole, path, **same_cache)

    model = FlatModel(config.network, (CosineLayer(vectors.start) for _ in range(networks)))
    return Setup(model, vectors, save, source.pretraining, [source.fingerprint])


def _learning_from(plan: FlatPlan, encoder: Encoder) -> Encoder:
    store = plan.data.store
    hashes = np.concatenate([each.hashes[rows] for each, rows in plan.data.by_store(plan.data.pool)])
    encoder.learns_from(store, {"train": Seen(store.class_names if store.named else [], hashes)})
    return encoder


def _input_options(plan: FlatPlan) -> dict[str, Any]:
    if plan.config.zca:
        return {"zca": fit_zca(load_batch(plan.data.store, plan.data.sample(FITTED_IMAGES), torch.device("cpu")))}
    if not plan.config.network.standardise:
        return {}
    pixels = plan.data.store.take(plan.data.sample(MOMENT_IMAGES))
    return {"mean": float(pixels.mean()) / 255, "deviation": max(float(pixels.std()), 1) / 255}
