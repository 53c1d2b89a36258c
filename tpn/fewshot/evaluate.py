"""Scoring a trained model on classes that it has never seen."""

import logging
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import cast

import numpy as np

from episodes.catalog import absolute, open_store
from episodes.config import EpisodeShape
from episodes.errors import InputError, counted
from episodes.files import digest, replacing
from episodes.pixels import send
from episodes.sampling.sampler import Episodes, EpisodeSampler
from episodes.seen import telling_names
from episodes.splits import (
    Pool,
    all_classes,
    has_class_split,
    split_by_class,
    with_benchmark_turns,
    without_copies,
    without_near_duplicates,
)
from episodes.store import Store
from tpn.fewshot.config import EvalConfig
from tpn.fewshot.feature_cache import cached_features
from tpn.fewshot.features import Features
from tpn.fewshot.head import Head, load_head
from tpn.fewshot.heads.tpn import TPNHead
from tpn.fewshot.model import TPN
from tpn.fewshot.report import Score, draw_shots, table
from tpn.fewshot.scoring import episode_accuracies, mean_and_interval, used_rows
from tpn.fewshot.trained import Trained, newest_run
from tpn.plugins import split_options
from tpn.processes import check_same, from_main, world
from tpn.runner.device import device_of, pick_device

log = logging.getLogger(__name__)

SPLITS = 10  # of each class into labelled and unlabelled images
TABLE, FIGURE = "heads.md", "heads.png"
DRAWN_WAY, DRAWN_IMAGES = 20, 400


@dataclass(frozen=True)
class Result:
    accuracy: float
    """Of the first head at the first shot. In percent, like `ci95`, the half-width of its 95% interval."""
    ci95: float
    episodes: int
    shape: EpisodeShape
    classes: int
    """That the episodes were drawn from."""
    seen_classes: list[str]
    """Those that were left out, because the run trained or was validated on them."""
    data: str
    run: str
    scores: list[Score]
    """Of every head at every shot."""

    def save(self, folder: Path) -> None:
        """Write the table and the figure."""
        with replacing(folder / TABLE) as partial:
            partial.write_text(f"{self.description}.\n\n{table(self.scores)}\n", "utf-8")
        draw_shots(self.scores, self.description, folder / FIGURE)

    @property
    def description(self) -> str:
        shape, shots = self.shape, "- and ".join(dict.fromkeys(str(score.shot) for score in self.scores))
        parts = [f"{self.episodes} {shape.way}-way {shots}-shot episodes of {self.data}"]
        parts += [f"{counted(shape.query, 'query', 'queries')} a class"] * (shape.query != EpisodeShape.query)
        parts += [f"{shape.labelled:.0%} of each class labelled"] * (shape.labelled < 1)
        parts += [f"imbalance {shape.imbalance or 0:g}"] * (shape.imbalance is not None)
        parts += [f"{counted(shape.unlabelled, 'unlabelled image')} a class"] * bool(shape.unlabelled)
        parts += [counted(shape.distractors, "distractor")] * bool(shape.distractors)
        seen = counted(len(self.seen_classes), "class", "classes")
        parts += [f"without {seen} that the run has seen"] * bool(self.seen_classes)
        return ", ".join(parts)


def evaluate(config: EvalConfig, device: str | None = None) -> Result:
    chosen = pick_device(device)
    run = config.run or str(from_main(newest_run))
    trained = from_main(lambda: Trained.load(run, config.data))
    own, model = trained.config, trained.model.to(chosen)
    shapes = [config.shape(own.shape, shot) for shot in dict.fromkeys(config.shots or [own.shot])]
    heads = {text: choose_head(model, text).to(chosen).eval() for text in config.heads or [own.model.head]}
    if config.draw and (config.unlabelled or shapes[0].way > DRAWN_WAY or shapes[0].images > DRAWN_IMAGES):
        raise InputError(
            f"`draw` takes up to {DRAWN_WAY} ways and {DRAWN_IMAGES} images, and no `unlabelled`; lower them."
        )
    data = config.data or _own_data(own.data, run)
    label_column = config.label_column or (own.label_column if absolute(data) == own.data else None)
    store = open_store(data, own.size, trained.channels, label_column=label_column, levels=trained.levels)
    check_same(digest(store.fingerprint, config))
    store, pool, left_out = new_classes(trained, store, config.split)
    pool = without_near_duplicates(store, pool, max(shapes, key=lambda shape: shape.shot))
    samplers = [EpisodeSampler(pool, shape, config.seed, SPLITS) for shape in shapes]
    classes = len(samplers[0].classes)
    log.info("Scoring on %d classes: %s.", classes, pool.title)
    drawn = [sampler.draw(range(config.episodes)) for sampler in samplers]
    rows, features = cached_features(model, store, pool.rows, reduce(np.union1d, map(used_rows, drawn)))
    if config.draw and world.is_main:
        _draw(model, store, samplers[0].draw(0), features, rows, Path(config.draw))
    scores = []
    for shape, episodes in zip(shapes, drawn, strict=True):
        accuracies = episode_accuracies(list(heads.values()), features, rows, episodes)
        scores += [
            Score(name, head.kind, shape.shot, *mean_and_interval(each), *mean_and_interval(each - accuracies[0]))
            for (name, head), each in zip(heads.items(), accuracies, strict=True)
        ]
    first = scores[0]
    return Result(first.accuracy, first.ci95, config.episodes, shapes[0], classes, left_out, store.name, run, scores)


def _own_data(data: str, run: str) -> str:
    if not data:
        raise InputError(f"{run} does not say what data it is for; name that with `data`.")
    if Path(data).is_absolute() and not Path(data).exists():
        raise InputError(f"The run's data is no longer at {data}; say where it is with `data`.")
    return data


def _draw(model: TPN, store: Store, episode: Episodes, features: Features, rows: np.ndarray, path: Path) -> None:
    from tpn.fewshot.picture import draw_episode  # with scikit-learn and matplotlib

    nodes = features.take(send(rows.searchsorted(episode.rows[0]), device_of(model)))
    path.parent.mkdir(parents=True, exist_ok=True)
    draw_episode(cast(TPNHead, choose_head(model, "tpn")), nodes, store.images[episode.rows[0]], episode, path)
    log.info("The first episode is drawn in %s.", path)


def choose_head(model: TPN, text: str) -> Head:
    """From `NAME:option=value`. The model's own head keeps what it was set to and has learned."""
    name, options = split_options(text)
    if name == model.config.head:
        options = {"neighbours": model.config.neighbours, "alpha": model.head.learned_alpha} | options
    return load_head(name, options)


def new_classes(trained: Trained, store: Store, split: str) -> tuple[Store, Pool, list[str]]:
    """The split, or all of other data that has none, and the classes left out of it because the run has seen them."""
    own_data = store.fingerprint == trained.fingerprint
    is_split = own_data or has_class_split(store)
    if split == "val" and not is_split:
        raise InputError(f"{store.name} has no validation classes: all of it is the test. Tune on the run's own data.")
    pools = split_by_class(store) if is_split else {split: all_classes(store)}
    store, pools = with_benchmark_turns(store, pools)
    seen = trained.seen["train"]
    if not own_data and len(seen.hashes) and not (telling_names(store) and seen.class_names):
        log.info("Classes are numbered, not named, so only their images can show whether the run trained on them.")
    pool = seen.remove_from(store, pools[split], "trained")
    if split == "test":
        pool = trained.seen["val"].remove_from(store, pool, "was validated")
    return store, without_copies(store, pool), [name for name in pools[split].classes if name not in pool.classes]
