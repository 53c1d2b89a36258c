"""Everything about a training run that can be settled, and refused, before any training. Imports no torch."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from episodes.cards import mirrors
from episodes.catalog import absolute, open_store
from episodes.config import EpisodeShape
from episodes.errors import InputError
from episodes.sampling.sampler import EpisodeSampler, labelled_part
from episodes.seen import Seen
from episodes.splits import Pool, split_by_class, with_benchmark_turns
from episodes.store import Store
from tpn.fewshot.config import SMALLEST_SIZE, PhaseConfig, TrainConfig
from tpn.recipes import Settings, build, merge, read_recipe

log = logging.getLogger(__name__)

MANY_IMAGES = 10_000  # to train on
LARGEST_THUMBNAIL = 48  # px


@dataclass(frozen=True, eq=False)
class Plan:
    config: TrainConfig
    """Resolved: it leaves nothing to be chosen from the data."""
    store: Store
    fingerprint: str
    """Of the data as it was given, before any turns."""
    labelled: list[np.ndarray]
    """Each training class's rows whose labels may be used."""
    samplers: dict[int, EpisodeSampler]
    """Of the phases that train on episodes, by their place."""
    validation: EpisodeSampler
    seen: dict[str, Seen]


def make_plan(recipe: str | None, overrides: Settings) -> Plan:
    """`overrides` win over `recipe`, a name or a file. With no recipe, the data chooses one."""
    settings = merge(read_recipe("fewshot", recipe), overrides) if recipe else overrides
    config = build(TrainConfig, settings)
    if not settings.get("data"):
        log.info(
            "No data was named, so this trains on the embedded glyphs. To use your own, give `data` a name or a path."
        )
    store = open_store(config.data, config.size, smallest=SMALLEST_SIZE, label_column=config.label_column)
    pools = split_by_class(store)
    if not recipe:
        recipe = default_recipe(store, len(pools["train"].rows))
        log.info("Using the recipe %s.", recipe)
        config = build(TrainConfig, merge(read_recipe("fewshot", recipe), overrides))
        if config.size not in (None, store.size):
            store = open_store(config.data, config.size, label_column=config.label_column)
            pools = split_by_class(store)
    config = replace(config, data=absolute(config.data), size=store.size, mirror=mirrors(store, config.mirror))

    fingerprint, shape = store.fingerprint, config.shape
    store, pools = with_benchmark_turns(store, pools)
    EpisodeSampler(pools["train"], shape, config.seed)  # which refuses data that cannot fill what was asked for
    episodic = pools["train"].fitting(shape)
    samplers = {
        place: EpisodeSampler(episodic, _phase_shape(episodic, config, phase), config.seed)
        for place, phase in enumerate(config.phases)
        if phase.task == "episodes"
    }
    seen = {split: Seen.of(store, pools[split]) for split in ("train", "val")}
    validation = _validation_sampler(seen["train"].remove_from(store, pools["val"], "trains"), shape)
    if (usable := len(pools["test"].fitting(shape).classes)) < config.way:
        log.warning(
            "Only %d test classes can fill an episode: tpn-eval will need a lower `way`, or other `data`.", usable
        )
    return Plan(
        config, store, fingerprint, labelled_part(pools["train"], shape, config.seed), samplers, validation, seen
    )


def default_recipe(store: Store, training_images: int) -> str:
    many = training_images >= MANY_IMAGES
    if store.is_small_and_grey:
        return "small-long" if many else "small"
    if not many:
        return "photos"
    return "thumbnails-long" if store.size <= LARGEST_THUMBNAIL else "photos-long"


def _phase_shape(pool: Pool, config: TrainConfig, phase: PhaseConfig) -> EpisodeShape:
    """Shrunk to fit `pool`, whose classes can fill the run's own episodes."""
    asked = config.shape
    images = min(asked.labelled_count(len(rows)) for rows in pool.classes.values())
    if config.train_shot and config.train_shot >= images:
        raise InputError(f"A class of {pool.title} has only {images} labelled images; lower `train_shot`.")
    shot = config.train_shot or min(phase.shot or asked.shot, images - 1)
    return replace(
        asked,
        way=min(phase.way or asked.way, len(pool.classes) - asked.distractors),
        shot=shot,
        query=min(phase.query or asked.query, images - shot),
        imbalance=phase.imbalance if asked.imbalance is None else asked.imbalance,
    )


def _validation_sampler(pool: Pool, asked: EpisodeShape) -> EpisodeSampler:
    if len(pool.classes) < 2:
        raise InputError(
            f"Validation needs two classes, but {pool.title} has {len(pool.classes)}; add classes to the data."
        )
    classes = max(len(pool.fitting(asked).classes), 2)
    way = min(asked.way, classes)
    shape = replace(asked, way=way, distractors=min(asked.distractors, classes - way))
    sampler = EpisodeSampler(pool, shape, seed=0)  # the same episodes for every run
    if shape != asked:
        log.info("Validation episodes have %d classes: %s has no more.", way + shape.distractors, pool.title)
    return sampler
