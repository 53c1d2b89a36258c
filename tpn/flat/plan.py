"""Everything about a flat run that can be settled, and refused, before any training. Imports no torch."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from episodes.cards import card_for, mirrors
from episodes.catalog import absolute, open_store, open_unlabelled
from episodes.errors import InputError
from episodes.sampling.semi import Division, divide_store, parse_labels
from episodes.store import UNLABELLED, Store
from tpn.flat.config import SMALLEST_SIZE, FlatConfig
from tpn.recipes import Settings, build, merge, read_recipe

log = logging.getLogger(__name__)

MANY_IMAGES = 5000


@dataclass(frozen=True, eq=False)
class Plan:
    config: FlatConfig
    """Resolved: it leaves nothing to be chosen from the data."""
    data: Division


def make_plan(recipe: str | None, overrides: Settings) -> Plan:
    """`overrides` win over `recipe`, a name or a file. With no recipe, the data chooses one."""
    settings = _settings(recipe, overrides)
    config = build(FlatConfig, settings)
    labels = None if config.labels is None else parse_labels(config.labels)
    if not settings.get("data"):
        log.info(
            "No data was named, so this trains on the embedded digits. To use your own, give `data` a name or a path."
        )
    store = open_store(config.data, config.size, smallest=SMALLEST_SIZE, label_column=config.label_column)
    extra = open_unlabelled(config.unlabelled, store) if config.unlabelled else None
    card = card_for(store)
    if not recipe:
        recipe = default_recipe(store, len(store.labels) + (len(extra.labels) if extra else 0))
        log.info("Using the recipe %s.", recipe)
    settings = _settings(recipe, overrides, card.name if card else None)
    config = build(FlatConfig, settings)
    if labels is None:
        labels = 1.0 if extra or (store.labels == UNLABELLED).any() else 0.1
    data = divide_store(store, extra, labels, config.seed, grouped=config.format > 1)
    config = replace(
        config,
        method=str(Path(config.method).resolve()) if config.method.endswith(".py") else config.method,
        data=absolute(config.data),
        unlabelled=config.unlabelled and absolute(config.unlabelled),
        labels=labels,
        size=store.size,
        mirror=mirrors(store, config.mirror),
    )
    return Plan(_sized(config, data, steps_given=settings.get("steps") is not None), data)


def default_recipe(store: Store, images: int) -> str:
    kind = "grey" if store.is_small_and_grey else "photos"
    return f"{kind}-long" if images >= MANY_IMAGES else kind


def _settings(recipe: str | None, overrides: Settings, card: str | None = None) -> Settings:
    """The recipe, then those of its `cases` that match the method and the data set, then `overrides`."""
    settings = read_recipe("flat", recipe) if recipe else {}
    cases = settings.pop("cases", None) or []
    if not (isinstance(cases, list) and all(isinstance(case, dict) for case in cases)):
        raise InputError(f"'cases' in {recipe} must be a list of settings, each with 'for_methods' or 'for_data'.")
    method = merge(settings, overrides).get("method") or FlatConfig.method
    if method != settings.get("method", method):
        settings.pop("options", None)  # they were for the recipe's own method
    by_data = any("for_data" in case and "for_methods" not in case for case in cases)
    for case in cases:
        conditions = (method, case.pop("for_methods", None)), (card, case.pop("for_data", None))
        if all(
            not wanted or value in (wanted if isinstance(wanted, list) else [wanted]) for value, wanted in conditions
        ):
            settings = merge(settings, case)
    if cases and not settings and not by_data:
        raise InputError(f"The recipe {recipe} has nothing for the method {method}; give `config` a file of your own.")
    return merge(settings, overrides)


def _sized(config: FlatConfig, data: Division, steps_given: bool) -> FlatConfig:
    """With the labelled batch and the steps that depend on the amount of data."""
    share = round(config.unlabelled_batch * len(data.labelled) / len(data.pool))
    batch, steps = config.labelled_batch or max(share, len(data.store.class_names)), config.steps
    if config.labelled_passes and not steps_given:
        steps = config.labelled_passes * -(-len(data.labelled) // batch)
    if config.unlabelled_passes and not steps_given:
        steps = config.unlabelled_passes * -(-len(data.pool) // config.unlabelled_batch)
    return replace(config, labelled_batch=batch, steps=steps)
