"""Everything about a flat run that can be settled, and refused, before any training. Imports no torch."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from episodes.catalog import absolute, open_unlabelled
from episodes.errors import InputError
from episodes.sampling.semi import Division, divide_store, parse_labels
from episodes.store import UNLABELLED, Store
from episodes.strokes import has_strokes
from tpn.encoders.config import absolute_name
from tpn.flat.config import SMALLEST_SIZE, FlatConfig
from tpn.planning import LARGEST_THUMBNAIL, prepare
from tpn.plugins import absolute_plugin
from tpn.recipes import Settings

log = logging.getLogger(__name__)

MANY_IMAGES, VERY_MANY_IMAGES = 5000, 40_000
LABELS_ALONE = ("supervised", "mixup")


@dataclass(frozen=True, eq=False)
class FlatPlan:
    config: FlatConfig
    """Resolved: it leaves nothing to be chosen from the data."""
    data: Division
    recipe: str
    """The one that was given, or that the data chose."""


def make_plan(recipe: str | None, overrides: Settings) -> FlatPlan:
    """`overrides` win over `recipe`, a name or a file. With no recipe, the data chooses one."""
    run = prepare(FlatConfig, "flat", recipe, overrides, SMALLEST_SIZE, default_recipe)
    config, store = run.config, run.store
    if config.neighbours and not config.encoder_is_trained:
        raise InputError("A graph needs a trained `encoder`; give one, or `neighbours=0`.")
    if config.method in LABELS_ALONE:  # The graph is made of the unlabelled images.
        config = replace(config, neighbours=0)
    labels = None if config.labels is None else parse_labels(config.labels)
    extra = open_unlabelled(config.unlabelled, store) if config.unlabelled else None
    if labels is None:
        labels = 1.0 if extra or (store.labels == UNLABELLED).any() else 0.1
    data = divide_store(store, extra, labels, config.seed, grouped=config.format > 1)
    if run.seen and (known := np.isin(store.hashes[data.test], run.seen.hashes)).any():
        if known.all():
            raise InputError(f"The encoder was trained on all the test images of {store.name}; use other `data`.")
        data = replace(data, test=data.test[~known])
        log.warning(
            "Left out %d test images that the encoder was trained on. The rest are of %d of the %d classes.",
            *(known.sum(), len(np.unique(store.labels[data.test])), len(store.class_names)),
        )
    if run.seen and (known := np.isin(store.hashes[data.sample(len(data.pool))], run.seen.hashes)).any():
        log.warning(
            "The encoder was trained on %d of the pool's images, so more labels than these may count.", known.sum()
        )
    unlabelled = config.unlabelled and absolute(config.unlabelled)
    encoder = config.encoder and absolute_name(config.encoder)
    config = replace(
        config, method=absolute_plugin(config.method), encoder=encoder, unlabelled=unlabelled, labels=labels
    )
    return FlatPlan(_sized(config, data, run.steps_given), data, run.recipe)


def default_recipe(config: FlatConfig, store: Store) -> str:
    extra = len(open_unlabelled(config.unlabelled, store).labels) if config.unlabelled else 0
    if config.finetune:
        return "finetune"
    if config.encoder_is_trained:
        kind = "pretrained"
    else:
        kind = "grey" if store.is_small_and_grey and has_strokes(store) else "photos"
    images = len(store.labels) + extra
    if kind == "photos" and images >= VERY_MANY_IMAGES and store.size <= LARGEST_THUMBNAIL:
        return "photos-large"
    return f"{kind}-long" if images >= MANY_IMAGES else kind


def _sized(config: FlatConfig, data: Division, steps_given: bool) -> FlatConfig:
    """With the labelled batch and the steps that depend on the amount of data."""
    share = round(config.unlabelled_batch * len(data.labelled) / len(data.pool))
    batch, steps = config.labelled_batch or max(share, len(data.store.class_names)), config.steps
    if config.labelled_passes and not steps_given:
        steps = config.labelled_passes * -(-len(data.labelled) // batch)
    if config.unlabelled_passes and not steps_given:
        steps = config.unlabelled_passes * -(-len(data.pool) // config.unlabelled_batch)
    return replace(config, labelled_batch=batch, steps=steps)
