"""Scoring heads on the features of classes that the encoder has never seen."""

import logging
import re
from functools import reduce
from pathlib import Path

import numpy as np
import torch

from episodes.catalog import absolute
from episodes.errors import InputError
from episodes.files import digest
from episodes.pixels import send
from episodes.sampling.sampler import EpisodeSampler
from episodes.seen import Seen, telling_names
from episodes.sources.features import is_feature_file, open_features
from episodes.splits import (
    Pool,
    all_classes,
    duplicate_groups,
    has_class_split,
    split_by_class,
    with_benchmark_turns,
    without_copies,
    without_near_duplicates,
)
from episodes.store import Store
from tpn.encoders.embedding import embed_store
from tpn.encoders.features import Features
from tpn.encoders.model_file import FEWSHOT, ModelFile
from tpn.encoders.source import EncoderSource
from tpn.fewshot.config import HEADS, SMALLEST_SIZE, EvalConfig, TrainConfig
from tpn.fewshot.head import Head, load_head
from tpn.fewshot.report import Evaluation, Score
from tpn.fewshot.scoring import episode_accuracies, mean_and_interval, used_rows
from tpn.fewshot.trained import newest_run, saved_config, trained_head
from tpn.plugins import OBJECT, absolute_plugin, shipped_names, split_options
from tpn.processes import check_same, from_main, world
from tpn.runner.device import pick_device, seeded
from tpn.runner.faults import naming_memory

log = logging.getLogger(__name__)

SPLITS = 10  # of each class into labelled and unlabelled images
DRAWN_WAY, DRAWN_IMAGES = 20, 400
ON_IMAGENET = re.compile(r"in\d+k|imagenet|lvd\d+m|dino|mae|ijepa")  # in the name of weights whose data includes it


def evaluate(config: EvalConfig, device: str | None = None) -> Evaluation:
    """Score each head at each shot, all on the same episodes. `tpn.evaluate` takes the settings as arguments."""
    chosen, source = pick_device(device), _source(config)
    file = source.file if source and source.file and source.file.about["track"] == FEWSHOT else None
    own = saved_config(file) if file else TrainConfig(data="")
    shapes = [config.shape(own.shape, shot) for shot in dict.fromkeys(config.shots or [own.shot])]
    if config.draw and (
        not source or config.unlabelled or shapes[0].way > DRAWN_WAY or shapes[0].images > DRAWN_IMAGES
    ):
        raise InputError(
            f"`draw` takes images, up to {DRAWN_WAY} ways and {DRAWN_IMAGES} of them, and no `unlabelled`."
        )
    data = config.data or _own_data(own.data)
    if source:
        label_column = config.label_column or (own.label_column if absolute(data) == own.data else None)
        store = source.open_store(data, label_column, SMALLEST_SIZE)
    else:
        store, vectors = open_features(data)
    check_same(digest(store.fingerprint, config))
    seen = source.seen if source else {}
    store, pool, left_out = new_classes(
        store, config.split, seen, bool(file and file.about["fingerprint"] == store.fingerprint)
    )
    if own.format > 1:
        pool = without_near_duplicates(store, pool, max(shapes, key=lambda shape: shape.shot))
    elif len(np.unique(duplicate_groups(store)[pool.rows])) < len(pool.rows):
        log.warning("A run of version 0.1 is scored as it was then, with near-duplicates, which flatter it.")
    samplers = [EpisodeSampler(pool, shape, config.seed, SPLITS) for shape in shapes]
    log.info("Scoring on %d classes: %s.", len(samplers[0].classes), pool.title)
    drawn = [sampler.draw(range(config.episodes)) for sampler in samplers]
    rows = reduce(np.union1d, map(used_rows, drawn))
    names = _head_names(config.heads, own.model.head if file else "prototypes")
    for name in names:  # Refuse a faulty one before the wait for the features.
        load_head(*split_options(name))
    features = embed_store(source, store, rows, chosen) if source else Features(send(vectors[rows], chosen))
    heads = {name: choose_head(file, name, features.vectors.shape[1]).to(chosen) for name in names}
    if config.draw and world.is_main:
        from tpn.fewshot.picture import draw_episode  # with scikit-learn and matplotlib

        episode, head = samplers[0].draw(0), choose_head(file, "tpn", features.vectors.shape[1]).to(chosen)
        nodes = features.take(send(rows.searchsorted(episode.rows[0]), chosen))
        draw_episode(head, nodes, store.images[episode.rows[0]], episode, Path(config.draw))
        log.info("The first episode is drawn in %s.", config.draw)
    scores = []
    for shape, episodes in zip(shapes, drawn, strict=True):
        with naming_memory("`way`, `shot` or `query`"):
            accuracies = episode_accuracies(list(heads.values()), features, rows, episodes)
        scores += [
            Score(
                _title(name), head.kind, shape.shot, *mean_and_interval(each), *mean_and_interval(each - accuracies[0])
            )
            for (name, head), each in zip(heads.items(), accuracies, strict=True)
        ]
    has_synsets = any(re.fullmatch(r"n\d{8}", name) for name in pool.classes)
    return Evaluation(
        accuracy=scores[0].accuracy,
        ci95=scores[0].ci95,
        episodes=config.episodes,
        shape=shapes[0],
        classes=len(samplers[0].classes),
        seen_classes=left_out,
        data=store.name,
        run=config.run or config.encoder or (str(file.path.parent) if file else data),
        scores=scores,
        pretraining=source.pretraining if source else "",
        seen_in_pretraining=bool(source and has_synsets and ON_IMAGENET.search(_tagged(source))),
    )


def choose_head(file: ModelFile | None, text: str, dim: int) -> Head:
    """Make the head `NAME:option=value`. The run's own head keeps what it was set to and has learned."""
    name, options = split_options(text)
    own = split_options(saved_config(file).model.head)[0] if file else ""
    has_moved = Path(name).name == Path(own).name and not Path(own).exists()
    if file and (absolute_plugin(name) == own or has_moved):
        return trained_head(file, dim, options)
    if name == "tpn" and not (file and file.architecture.sigma):
        log.info("The encoder has not learned a σ, and with a fixed one tpn is label_propagation.")
        name = "label_propagation"
    with seeded(1, "head"):
        other = load_head(name, options).prepare(dim)
    with seeded(0, "head"):
        head = load_head(name, options).prepare(dim)
    if not all(map(torch.equal, head.parameters(), other.parameters())):
        remedy = "as the `head` of tpn.train" if name.startswith(OBJECT) else f"with `model.head={name}`"
        raise InputError(
            f"The head {_title(name)} has weights that no run has trained as it is set; train it on images {remedy}."
        )
    return head.eval()


def new_classes(store: Store, split: str, seen: dict[str, Seen], is_own: bool) -> tuple[Store, Pool, list[str]]:
    """Return the split, or all of other data that has none, and the classes left out as `seen`."""
    is_split = is_own or has_class_split(store)
    if split == "val" and not is_split:
        raise InputError(f"{store.name} has no validation classes: all of it is the test. Tune on data that has some.")
    pools = split_by_class(store) if is_split else {split: all_classes(store)}
    store, pools = with_benchmark_turns(store, pools)
    pool = pools[split]
    if "train" in seen:
        if not (is_own or (telling_names(store) and seen["train"].class_names)):
            log.info("Classes are numbered, not named, so only their images can show whether the run trained on them.")
        pool = seen["train"].remove_from(store, pool, "trained")
    if "val" in seen and split == "test":
        pool = seen["val"].remove_from(store, pool, "was validated")
    return store, without_copies(store, pool), [name for name in pools[split].classes if name not in pool.classes]


def _source(config: EvalConfig) -> EncoderSource | None:
    """Return None for data that is features already."""
    if config.data and is_feature_file(config.data):
        if config.run or config.encoder:
            raise InputError(f"{config.data} holds features, which need no encoder; leave out `run` and `encoder`.")
        return None
    if config.encoder:
        return EncoderSource(config.encoder, config.size).as_it_is()
    run = config.run or from_main(newest_run)
    saved_config(file := from_main(lambda: ModelFile.read(run, config.data)))
    return EncoderSource(file, config.size)


def _own_data(data: str) -> str:
    if not data:
        raise InputError("The encoder does not say what data it is for; name that with `data`.")
    if Path(data).is_absolute() and not Path(data).exists():
        raise InputError(f"The run's data is no longer at {data}; say where it is with `data`.")
    return data


def _head_names(asked: list[str], own: str) -> list[str]:
    """`all` is the plainest head first, for the others to be measured against, and then the rest with the run's own."""
    everything = [*sorted(shipped_names(HEADS), key=lambda name: name != "prototypes"), split_options(own)[0]]
    names = [name for each in asked or everything[-1:] for name in (everything if each == "all" else [each])]
    return list({absolute_plugin(name): name for name in names}.values())


def _title(name: str) -> str:
    return (
        name.removeprefix(OBJECT) if name.startswith(OBJECT) else Path(name).name if Path(name).is_absolute() else name
    )


def _tagged(source: EncoderSource) -> str:
    """Return the name of the outside weights with their tag, which timm's short names leave out."""
    if not source.pretraining or "." in source.pretraining or ":" in source.pretraining:
        return source.pretraining
    import timm

    return f"{source.pretraining}.{timm.get_pretrained_cfg_value(source.pretraining, 'tag')}"
