"""From a recipe and a user's settings to a run's config and data, for both tracks. Imports no torch."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from episodes.cards import card_for, mirrors
from episodes.catalog import absolute, open_store
from episodes.seen import Seen
from episodes.store import Store
from tpn.encoders.config import BUILT_IN
from tpn.recipes import Settings, build, resolve
from tpn.runner.config import RunConfig

log = logging.getLogger(__name__)

Config = TypeVar("Config", bound=RunConfig)
LARGEST_THUMBNAIL = 48  # px


@dataclass(frozen=True, eq=False)
class Prepared(Generic[Config]):
    config: Config
    store: Store
    recipe: str
    steps_given: bool
    seen: Seen | None
    """What the encoder has already been trained on, if it comes from a run."""


def prepare(
    kind: type[Config],
    track: str,
    recipe: str | None,
    overrides: Settings,
    smallest: int,
    choose: Callable[[Config, Store], str],
) -> Prepared[Config]:
    """`overrides` win over `recipe`, a name or a file. With no recipe, `choose` picks one for the data."""
    method = getattr(kind, "method", "")
    config = build(kind, settings := resolve(track, recipe, overrides, method))
    if not settings.get("data"):
        log.info("No data was named, so this trains on the embedded %s. For your own, set `data`.", config.data)
    store, size, seen = _open(config, smallest)
    if not recipe:
        log.info("Using the recipe %s.", recipe := choose(config, store))
    card = card_for(store)
    config = build(kind, settings := resolve(track, recipe, overrides, method, card.name if card else None))
    if config.size not in (None, size) and config.encoder_name in BUILT_IN:
        store, size, seen = _open(config, smallest)
    if config.zca and config.encoder_name not in BUILT_IN:
        if "zca" in overrides:
            log.info("`zca` is for the built-in networks, so this encoder gets the images as they are.")
        config = replace(config, zca=False)
    config = replace(config, data=absolute(config.data), size=size, mirror=mirrors(store, config.mirror))
    return Prepared(config, store, recipe, settings.get("steps") is not None, seen)


def _open(config: RunConfig, smallest: int) -> tuple[Store, int | None, Seen | None]:
    """Return the data as the encoder takes it, its size (None for a pretrained one's own) and what it has seen."""
    if config.encoder_name in BUILT_IN:
        store = open_store(config.data, config.size, smallest=smallest, label_column=config.label_column)
        return store, store.size, None
    from tpn.encoders.source import EncoderSource

    source = EncoderSource(config.encoder_name, config.size)
    return source.open_store(config.data, config.label_column, smallest), source.size, source.seen.get("train")
