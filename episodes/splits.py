"""Splitting a store by class, so that no class is in two of train, val and test."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from episodes.cards import Card, card_for, cards_for
from episodes.config import EpisodeShape
from episodes.errors import counted, some_of
from episodes.seeding import generator
from episodes.store import NO_SPLIT, SPLITS, UNLABELLED, Store

log = logging.getLogger(__name__)

USUAL_WAY = 5


@dataclass(frozen=True, eq=False)
class Pool:
    """Classes to draw episodes from."""

    title: str
    """For messages: "the val split of omniglot"."""
    classes: dict[str, np.ndarray]
    """Each class's rows in the store, by its name."""

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([np.empty(0, np.int64), *self.classes.values()])

    def fitting(self, shape: EpisodeShape) -> "Pool":
        """The classes that have enough images for such episodes."""
        return Pool(self.title, {name: rows for name, rows in self.classes.items() if shape.fits(len(rows))})


def all_classes(store: Store) -> Pool:
    order = store.canonical_order
    starts = np.searchsorted(store.labels[order], np.arange(len(store.class_names) + 1))
    rows = zip(store.class_names, np.split(order, starts)[1:-1], strict=True)
    return Pool(store.name, dict(rows))


def split_by_class(store: Store) -> dict[str, Pool]:
    """The pools `train`, `val` and `test`: the data's own, else the published ones, else drawn from a fixed seed."""
    classes = all_classes(store).classes
    own, card = _own_split(store), _card_with_split(store)
    if card and (not own or _is_published(own, card)):
        log.info("%sUsing the published class split of %s.", "" if own else _pooling_note(store), card.title)
        own = card.classes
    names = own or _drawn_split(store, list(classes))
    if not names["val"]:
        held_out = _shuffled(names["train"])[: min(_share(len(names["train"]), 0.2), len(names["train"]) // 2)]
        names = names | {"train": [name for name in names["train"] if name not in held_out], "val": held_out}
        log.info("%s has no validation classes, so %d of its training classes are held out.", store.name, len(held_out))
    return {
        split: Pool(
            f"the {split} split of {store.name}",
            {name: classes[name] for name in sorted(names[split]) if name in classes},
        )
        for split in SPLITS
    }


def with_benchmark_turns(store: Store, pools: dict[str, Pool]) -> tuple[Store, dict[str, Pool]]:
    """Each quarter turn of a class as a class of its own, in the same pool, if the data set's card says so."""
    card = card_for(store)
    if not (card and card.quarter_turns and store.size):
        return store, pools
    log.info("As in the %s benchmark, each quarter turn of a class is a class.", card.title)
    suffixes, count = ("", " turned 90°", " turned 180°", " turned 270°"), len(store.labels)
    turned = replace(
        store,
        images=np.concatenate([np.rot90(store.images, turns, (1, 2)) for turns in range(4)]),
        labels=np.concatenate([store.labels + turns * len(store.class_names) for turns in range(4)]),
        splits=np.tile(store.splits, 4),
        hashes=np.tile(store.hashes, 4),  # a turned image is as seen as the upright one
        keys=np.tile(store.keys, 4),
        turns=4,
        class_names=[name + suffix for suffix in suffixes for name in store.class_names],
    )
    return turned, {
        split: Pool(
            pool.title,
            {name + suffixes[turns]: rows + turns * count for name, rows in pool.classes.items() for turns in range(4)},
        )
        for split, pool in pools.items()
    }


def without_copies(store: Store, pool: Pool) -> Pool:
    """Drop repeated images, so that a query is never a copy of a support image. A public benchmark is left as it is."""
    if card_for(store):
        return pool
    firsts = {name: rows[np.unique(store.keys[rows], return_index=True)[1]] for name, rows in pool.classes.items()}
    if copies := len(pool.rows) - sum(map(len, firsts.values())):
        log.info("Left out %s within a class.", counted(copies, "copy of an image", "copies of images"))
    return Pool(pool.title, firsts)


def duplicate_groups(store: Store) -> np.ndarray:
    """Return a number for each image, which near-duplicates share. A public benchmark is left as others score it."""
    is_benchmark = card_for(store) or store.turns > 1
    return np.arange(len(store.labels)) if is_benchmark or not store.size else store.groups


def without_near_duplicates(store: Store, pool: Pool, shape: EpisodeShape) -> Pool:
    """Keep one frame of each burst, so that a query is never the twin of a support image."""
    groups, thinned = duplicate_groups(store), {}
    for name, rows in pool.classes.items():
        _, first, group, sizes = np.unique(groups[rows], return_index=True, return_inverse=True, return_counts=True)
        # Half of a class is no burst but its usual look, and without it only odd images would be scored.
        thinned[name] = rows[(first[group] == np.arange(len(rows))) | (2 * sizes[group] >= len(rows))]
    if whole := [name for name, rows in pool.fitting(shape).classes.items() if not shape.fits(len(thinned[name]))]:
        log.warning(
            "These classes fill an episode only with near-duplicates, which flatter the score: %s.", some_of(whole)
        )
    thinned |= {name: pool.classes[name] for name in whole}
    if twins := len(pool.rows) - sum(map(len, thinned.values())):
        log.info("Left out %s within a class.", counted(twins, "near-duplicate"))
    return Pool(pool.title, thinned)


def has_class_split(store: Store) -> bool:
    return bool(_own_split(store) or _card_with_split(store))


def _own_split(store: Store) -> dict[str, list[str]] | None:
    labelled = store.labels != UNLABELLED
    splits = np.where(store.splits == NO_SPLIT, 0, store.splits)[labelled]  # an image with no split is for training
    labels, splits = np.divmod(np.unique(store.labels[labelled] * len(SPLITS) + splits), len(SPLITS))
    if len(set(splits)) < 2 or len(set(labels)) < len(labels):
        return None
    return {name: [store.class_names[label] for label in labels[splits == code]] for code, name in enumerate(SPLITS)}


def _is_published(own: dict[str, list[str]], card: Card) -> bool:
    """Some copies of a benchmark have val and test the other way round, or as one."""
    train, val, test = (set(card.classes[split]) for split in SPLITS)
    return set(own["train"]) == train and set(own["val"]) in (val, test, val | test, set())


def _card_with_split(store: Store) -> Card | None:
    return next((card for card in cards_for(store) if card.split_by_class), None)


def _drawn_split(store: Store, names: list[str]) -> dict[str, list[str]]:
    """64, 16 and 20 in a hundred. Test and validation get five classes each if that leaves training as many."""
    names = _shuffled(names)
    test = min(_share(len(names), 0.2), max(0, len(names) - 2) // 2)
    val = min(_share(len(names), 0.16), len(names) - max(2 * test, test + 1))
    log.info(
        "%sSplitting the classes of %s at random, always the same way: %d to train, %d to validate and %d to test.",
        *(_pooling_note(store), store.name, len(names) - val - test, val, test),
    )
    return {"test": names[:test], "val": names[test : test + val], "train": names[test + val :]}


def _share(classes: int, share: float) -> int:
    return max(round(classes * share), USUAL_WAY)


def _shuffled(names: list[str]) -> list[str]:
    # Not the run's seed: runs are comparable only if they are tested on the same classes.
    return sorted(names, key=lambda name: (generator(0, f"class {name!a}").random(), name))


def _pooling_note(store: Store) -> str:
    shared = len(np.unique(store.splits)) > 1
    return f"The splits of {store.name} share classes, so their images are pooled. " if shared else ""
