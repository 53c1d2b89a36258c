"""Everything about a training run that can be settled, and refused, before any training. Imports no torch."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from episodes.config import EpisodeShape
from episodes.errors import InputError
from episodes.sampling.sampler import EpisodeSampler, labelled_part
from episodes.seen import Seen
from episodes.splits import Pool, split_by_class, with_benchmark_turns
from episodes.store import Store
from tpn.encoders.config import DEFAULT_ENCODER, absolute_name, kind_of
from tpn.fewshot.config import HEADS, SMALLEST_SIZE, PhaseConfig, TrainConfig
from tpn.planning import LARGEST_THUMBNAIL, prepare
from tpn.plugins import absolute_plugin, check_name, split_options
from tpn.recipes import Settings

log = logging.getLogger(__name__)

MANY_IMAGES, VERY_MANY_IMAGES = 10_000, 30_000  # to train on
FOR_ANY_HEAD = "photos-episodes"
FEW_CLASSES = 20


@dataclass(frozen=True, eq=False)
class FewShotPlan:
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
    recipe: str
    """The one that was given, or that the data chose."""


def make_plan(recipe: str | None, overrides: Settings) -> FewShotPlan:
    """`overrides` win over `recipe`, a name or a file. With no recipe, the data chooses one."""
    run = prepare(TrainConfig, "fewshot", recipe, overrides, SMALLEST_SIZE, default_recipe)
    config, store, pools = run.config, run.store, split_by_class(run.store)
    check_name(split_options(config.model.head)[0], HEADS, "head")
    model = replace(config.model, encoder=absolute_name(config.model.encoder), head=absolute_plugin(config.model.head))
    config = replace(config, model=model)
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
    trained_on = seen["train"] | run.seen if run.seen else seen["train"]
    validation = _validation_sampler(trained_on.remove_from(store, pools["val"], "trains"), shape)
    if (usable := len(pools["test"].fitting(shape).classes)) < config.way:
        log.warning(
            "Only %d test classes can fill an episode: tpn-eval will need a lower `way`, or other `data`.", usable
        )
    classes = len(pools["train"].classes) // store.turns
    if classes < FEW_CLASSES and kind_of(config.model.encoder) == "built-in":
        log.warning(
            "With only %d classes to train on, a new encoder may learn little or nothing that carries over to others. "
            "Try a pretrained one first, which needs no training: tpn-eval `encoder=%s` with the same `data`.",
            *(classes, DEFAULT_ENCODER),
        )
    labelled = labelled_part(pools["train"], shape, config.seed)
    return FewShotPlan(config, store, fingerprint, labelled, samplers, validation, seen, run.recipe)


def default_recipe(config: TrainConfig, store: Store) -> str:
    head = split_options(config.model.head)[0]
    if kind_of(config.model.encoder) in ("timm", "model"):
        return "context" if head == "context_graph" else "pretrained"
    images = len(split_by_class(store)["train"].rows)
    many = images >= MANY_IMAGES
    if store.is_small_and_grey:
        return "small-long" if many else "small"
    if head not in ("tpn", "graph_kmeans"):  # Other heads' papers train on episodes.
        return FOR_ANY_HEAD
    if not many:
        return "photos"
    if store.size <= LARGEST_THUMBNAIL:
        return "thumbnails-long"
    return "photos-large" if images * config.labelled >= VERY_MANY_IMAGES else "photos-long"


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
