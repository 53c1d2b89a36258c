"""A store divided for semi-supervised learning: a few labelled images, an unlabelled pool, and images to score on."""

import logging
from dataclasses import dataclass

import numpy as np

from episodes.errors import InputError
from episodes.seeding import generator
from episodes.splits import duplicate_groups
from episodes.store import SPLITS, UNLABELLED, Store

log = logging.getLogger(__name__)

VAL, TEST = SPLITS.index("val"), SPLITS.index("test")
TEST_SHARE = 0.2
MOST_HIDDEN_FOR_VALIDATION = 10_000


@dataclass(frozen=True, eq=False)
class Division:
    """Rows of `store`. Those of `pool` run on past its end into `extra`."""

    store: Store
    extra: Store | None
    labelled: np.ndarray
    pool: np.ndarray
    """Every training image, the labelled ones too."""
    val: np.ndarray
    """The data's own validation images, else some of the pool whose labels are hidden. It can be empty."""
    test: np.ndarray

    def sample(self, count: int) -> np.ndarray:
        """Return up to `count` of the store's own rows in the pool, the same for every seed."""
        return generator(0, "sample").permutation(self.pool[self.pool < len(self.store.labels)])[:count]

    def by_store(self, rows: np.ndarray) -> list[tuple[Store, np.ndarray]]:
        """Return each store that has some of the pool's `rows`, with those as its own rows."""
        own = rows < len(self.store.labels)
        parts = (self.store, rows[own]), (self.extra, rows[~own] - len(self.store.labels))
        return [(store, some) for store, some in parts if store and len(some)]


def divide_store(store: Store, extra: Store | None, labels: int | float, seed: int, grouped: bool = True) -> Division:
    """`labels` is a count or a share. The result depends on these arguments alone.

    Near-duplicates stay on one side of a split that is made here, unless `grouped` is false, as for runs of format 1.
    """
    if len(store.class_names) < 2:
        raise InputError(f"A classifier needs two classes, but {store.name} has {len(store.class_names)}; add classes.")
    groups = duplicate_groups(store) if grouped else np.arange(len(store.labels))
    train, val, test = _by_split(store, groups)
    hashes = np.concatenate([store.hashes, extra.hashes if extra else store.hashes[:0]])
    pool = np.concatenate([train, np.arange(len(store.hashes), len(hashes))])
    copies = np.isin(hashes[pool], hashes[test])
    if copies.any():
        log.warning("Left out %d training images that are copies of test images.", copies.sum())
    pool, train = pool[~copies], train[~copies[: len(train)]]
    if twins := np.isin(groups[test], groups[train]).sum():
        log.warning("%d test images have near-duplicates among the training images, which flatters the score.", twins)
    shuffled = generator(seed, "labelled").permutation(train[store.labels[train] != UNLABELLED])
    chosen = rank_in_class(store.labels[shuffled]) < _quotas(store, shuffled, labels)[store.labels[shuffled]]
    val = (
        val if len(val) else shuffled[~np.isin(groups[shuffled], groups[shuffled[chosen]])][:MOST_HIDDEN_FOR_VALIDATION]
    )
    return Division(store, extra, shuffled[chosen], pool, val, test)


def parse_labels(labels: int | float | str) -> int | float:
    """An int is a count and a float a share."""
    try:
        if isinstance(labels, str):
            labels = float(labels[:-1]) / 100 if labels.endswith("%") else int(labels)
        if isinstance(labels, int) or 0 < labels <= 1:
            return labels
    except ValueError:
        pass
    raise InputError("`labels` must be a whole count, such as 100, or a share up to 1, such as 0.1 or 10%.")


def rank_in_class(labels: np.ndarray) -> np.ndarray:
    """For each place, how many earlier ones have its label."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def _by_split(store: Store, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = store.canonical_order
    splits = np.where(store.labels[rows] == UNLABELLED, 0, store.splits[rows])
    if (splits == TEST).any() and (splits < VAL).any():
        # An unlabelled test image cannot be scored, and is not for training either.
        return rows[(splits < VAL) & (store.splits[rows] != TEST)], rows[splits == VAL], rows[splits == TEST]
    if (splits == VAL).any() and (splits < VAL).any():
        log.info("%s has no labelled test images, so its validation images are the test.", store.name)
        return rows[splits < VAL], rows[:0], rows[splits == VAL]
    rows = generator(0, "test images").permutation(rows)  # not the run's seed: all runs share the test
    rows, held_out = _hold_out(rows, store.labels, groups)
    if not held_out.any():
        raise InputError(f"{store.name} has too few labelled images to test on; label at least 3 of a class.")
    log.info("%s has no test images, so a fifth of each class is held out: %d images.", store.name, held_out.sum())
    return rows[~held_out], rows[:0], rows[held_out & (store.labels[rows] != UNLABELLED)]


def _hold_out(rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the shuffled `rows` with each group together, and a mask of whole groups: about a fifth of each class."""
    quotas = (np.bincount(labels + 1) * TEST_SHARE).round()[labels + 1] * (labels != UNLABELLED)
    _, first, group, sizes = np.unique(groups[rows], return_index=True, return_inverse=True, return_counts=True)
    too_large = sizes > 2 * quotas[rows[first]] + 1  # These are held out only if their class has no other.
    order = np.lexsort((first[group], (too_large * sizes)[group]))
    rows, group = rows[order], group[order]
    ranks, first = rank_in_class(labels[rows]), np.unique(group, return_index=True)[1]
    middles = np.where(ranks[first], ranks[first] + (sizes - 1) / 2, 0)
    return rows, (middles < quotas[rows[first]])[group]


def _quotas(store: Store, rows: np.ndarray, labels: int | float) -> np.ndarray:
    """How many of each class are labelled."""
    counts = np.bincount(store.labels[rows], minlength=len(store.class_names))
    classes, smallest = len(counts), int(counts.min())
    if not smallest:
        raise InputError(
            f"The class {store.class_names[counts.argmin()]} has no training images in {store.name}; "
            "every class needs some here, and data that is split by class is for tpn-train."
        )
    if isinstance(labels, float):
        if labels * len(rows) < classes - 1e-6:
            raise InputError(
                f"A share of {labels:g} of {len(rows)} images is fewer labels than the {classes} classes; "
                f"give `labels` a count from {classes} to {classes * smallest}, or a larger share."
            )
        return np.asarray((counts * labels).round().clip(min=1))
    if not classes <= labels < classes * (smallest + 1) or labels > len(rows):
        raise InputError(
            f"`labels={labels}` is not possible with {classes} classes, the smallest of {smallest} training images; "
            f"give a count from {classes} to {classes * smallest}, or a share up to 100%."
        )
    if labels % classes:
        log.info("Using %d labels, so that each class has %d.", labels - labels % classes, labels // classes)
    return np.full(classes, labels // classes)
