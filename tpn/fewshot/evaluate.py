"""Scoring heads on the features of classes that the encoder has never seen."""

import logging
from functools import reduce
from pathlib import Path

import numpy as np
import torch

from episodes.config import EpisodeShape
from episodes.errors import InputError
from episodes.files import digest
from episodes.pixels import send
from episodes.sampling.sampler import Episodes, EpisodeSampler
from episodes.splits import Pool, duplicate_groups, without_near_duplicates
from tpn.encoders.features import Features
from tpn.fewshot.config import EvalConfig
from tpn.fewshot.entrant import Entrant, choose_head, head_title
from tpn.fewshot.episode_file import EpisodeFile
from tpn.fewshot.report import Evaluation, Score
from tpn.fewshot.scoring import episode_accuracies, mean_and_interval, used_rows
from tpn.processes import check_same, world
from tpn.runner.device import pick_device
from tpn.runner.faults import naming_memory

log = logging.getLogger(__name__)

SPLITS = 10  # of each class into labelled and unlabelled images
DRAWN_WAY, DRAWN_IMAGES = 20, 400


def evaluate(config: EvalConfig, device: str | None = None) -> Evaluation:
    """Score each run's heads at each shot, all on the same episodes. `tpn.evaluate` takes the settings as arguments."""
    chosen = pick_device(device)
    entrants = [Entrant.open(config, run) for run in config.runs] or [Entrant.open(config, None)]
    first = entrants[0]
    check_same(digest(first.store.fingerprint, config))
    drawn, classes = _episodes(config, entrants)
    shape = next(iter(drawn))
    if config.draw and (
        not first.store.size or shape.unlabelled or shape.way > DRAWN_WAY or shape.images > DRAWN_IMAGES
    ):
        raise InputError(
            f"`draw` takes images, up to {DRAWN_WAY} ways and {DRAWN_IMAGES} of them, and no `unlabelled`."
        )
    rows = reduce(np.union1d, map(used_rows, drawn.values()))
    results: dict[int, list[tuple[str, str, str, np.ndarray]]] = {each.shot: [] for each in drawn}
    for entrant in entrants:
        features = entrant.features(rows, chosen)
        heads = [choose_head(entrant.file, name, features.vectors.shape[1]).to(chosen) for name in entrant.heads]
        if config.draw and world.is_main and entrant is first:
            _draw(first, features, rows, drawn[shape], Path(config.draw), chosen)
        for each, episodes in drawn.items():
            with naming_memory("`way`, `shot` or `query`"):
                accuracies = episode_accuracies(heads, features, rows, episodes)
            results[each.shot] += [
                (entrant.name, head_title(name), head.kind, own)
                for name, head, own in zip(entrant.heads, heads, accuracies, strict=True)
            ]
    scores = [
        Score(head, kind, shot, *mean_and_interval(own), *mean_and_interval(own - result[0][-1]), run)
        for shot, result in results.items()
        for run, head, kind, own in result
    ]
    return Evaluation(
        accuracy=scores[0].accuracy,
        ci95=scores[0].ci95,
        episodes=len(drawn[shape].queries),
        shape=shape,
        classes=classes,
        seen_classes=list(dict.fromkeys(name for entrant in entrants for name in entrant.left_out)),
        data=first.store.name,
        run=first.name,
        scores=scores,
        pretraining=" or ".join(dict.fromkeys(entrant.pretraining for entrant in entrants if entrant.pretraining)),
        seen_in_pretraining=any(entrant.seen_in_pretraining for entrant in entrants),
        accuracies=np.array([own for result in results.values() for *_, own in result]),
        drawn=EpisodeFile.of(first.store, rows, drawn, classes),
    )


def _episodes(config: EvalConfig, entrants: list[Entrant]) -> tuple[dict[EpisodeShape, Episodes], int]:
    """Return the episodes of each shot, and the count of the classes that they come from."""
    store, own, pool = entrants[0].store, entrants[0].own, _common_pool(entrants)
    if config.episodes_from:
        saved = EpisodeFile.read(config.episodes_from)
        return saved.within(store, pool), saved.drawn_from
    shapes = [config.shape(own.shape, shot) for shot in dict.fromkeys(config.shots or [own.shot])]
    if any(entrant.own.format > 1 for entrant in entrants):
        pool = without_near_duplicates(store, pool, max(shapes, key=lambda shape: shape.shot))
    elif len(np.unique(duplicate_groups(store)[pool.rows])) < len(pool.rows):
        log.warning("A run of version 0.1 is scored as it was then, with near-duplicates, which flatter it.")
    samplers = [EpisodeSampler(pool, shape, config.seed, SPLITS) for shape in shapes]
    log.info("Scoring on %d classes: %s.", len(samplers[0].classes), pool.title)
    return {sampler.shape: sampler.draw(range(config.episodes)) for sampler in samplers}, len(samplers[0].classes)


def _common_pool(entrants: list[Entrant]) -> Pool:
    """Return the images that are new to all of them."""
    first, *others = entrants
    classes = first.pool.classes
    for other in others:
        if not np.array_equal(other.store.keys, first.store.keys) or other.store.class_names != first.store.class_names:
            raise InputError(f"{first.name} and {other.name} are for different data; name the one to use with `data`.")
        theirs = other.pool.classes
        classes = {name: rows[np.isin(rows, theirs[name])] for name, rows in classes.items() if name in theirs}
    return Pool(first.pool.title, classes)


def _draw(
    entrant: Entrant, features: Features, rows: np.ndarray, episodes: Episodes, path: Path, device: torch.device
) -> None:
    from tpn.fewshot.picture import draw_episode  # with scikit-learn and matplotlib

    episode = Episodes(*(part[:1] for part in episodes))
    head = choose_head(entrant.file, "tpn", features.vectors.shape[1]).to(device)
    nodes = features.take(send(rows.searchsorted(episode.rows[0]), device))
    draw_episode(head, nodes, entrant.store.images[episode.rows[0]], episode, path)
    log.info("The first episode is drawn in %s.", path)
