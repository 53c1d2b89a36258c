"""Episodes, as rows of a store."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from episodes.config import EpisodeShape
from episodes.errors import InputError, some_of
from episodes.seeding import generator
from episodes.splits import Pool

log = logging.getLogger(__name__)


class Episodes(NamedTuple):
    """Each is `[episodes, images]`. Labels run from 0 to `way - 1` within an episode."""

    support: np.ndarray
    support_labels: np.ndarray
    unlabelled: np.ndarray
    queries: np.ndarray
    query_labels: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        return np.hstack([self.support, self.unlabelled, self.queries])


class EpisodeSampler:
    """Episode `n` depends on the pool, the shape, the seed and `n`, and on nothing else.

    Where only a share of each class is labelled, episodes take turns among `splits` choices of that share.
    """

    def __init__(self, pool: Pool, shape: EpisodeShape, seed: int, splits: int = 1) -> None:
        self.shape, self.seed = shape, seed
        self.classes = list(_usable(pool, shape).values())
        self.orders = [self.classes]
        """For each split, each class's rows with the labelled ones first."""
        if shape.labelled < 1:
            self.orders = [_shuffled(self.classes, seed, split) for split in range(splits)]
        room = min(shape.room(len(rows)) for rows in self.classes)
        if shape.imbalance is not None and room < shape.way * shape.query:
            log.info("Some classes of %s can give only %d queries, which limits the imbalance.", pool.title, room)

    def draw(self, numbers: Iterable[int]) -> Episodes:
        return Episodes(*(np.stack(part) for part in zip(*map(self._draw_one, numbers), strict=True)))

    def _draw_one(self, number: int) -> tuple[np.ndarray, ...]:
        shape, rng = self.shape, generator(self.seed, "episode", number)
        order = self.orders[number % len(self.orders)]
        chosen = [order[place] for place in rng.choice(len(order), shape.way + shape.distractors, replace=False)]
        counts = self._query_counts([shape.room(len(rows)) for rows in chosen[: shape.way]], rng)
        support, queries, unlabelled = [], [], []
        for label, rows in enumerate(chosen):
            count = shape.shot + counts[label] if label < shape.way else 0
            if shape.labelled < 1:
                known, unknown = np.split(rows, [shape.labelled_count(len(rows))])
                drawn = np.r_[rng.choice(known, count, False), rng.choice(unknown, shape.unlabelled, False)]
            else:
                drawn = rng.choice(rows, count + shape.unlabelled, replace=False)
            support.append(drawn[:count][: shape.shot])
            queries.append(drawn[shape.shot : count])
            unlabelled.append(drawn[count:])
        labels = np.arange(shape.way)
        places = rng.permutation(shape.way * shape.query)  # an image's place says nothing about its class
        return (
            np.concatenate(support),
            labels.repeat(shape.shot),
            rng.permutation(np.concatenate(unlabelled)),
            np.concatenate(queries)[places],
            labels.repeat(counts)[places],
        )

    def _query_counts(self, room: list[int], rng: np.random.Generator) -> np.ndarray:
        way, query, imbalance = self.shape.way, self.shape.query, self.shape.imbalance
        if imbalance is None:
            return np.full(way, query)
        shares = rng.dirichlet([imbalance] * way) if imbalance else np.eye(way)[rng.integers(way)]
        # Sainte-Laguë's rounding, which passes on to the others what a class has no room for.
        owners = np.arange(way).repeat(np.minimum(room, way * query))
        claims = (shares[owners] + 1e-12) / (np.arange(len(owners)) - np.searchsorted(owners, owners) + 0.5)
        return np.bincount(owners[np.argsort(-claims, kind="stable")[: way * query]], minlength=way)


def _shuffled(classes: list[np.ndarray], seed: int, split: int) -> list[np.ndarray]:
    """Each class's rows. The order depends on the class's size, not on which other classes there are."""
    return [generator(seed, "labelled share", split).permutation(rows) for rows in classes]


def labelled_part(pool: Pool, shape: EpisodeShape, seed: int) -> list[np.ndarray]:
    """Of each class, the rows whose labels a sampler with one split shows."""
    classes = list(pool.classes.values())
    if shape.labelled == 1:
        return classes
    return [rows[: shape.labelled_count(len(rows))] for rows in _shuffled(classes, seed, 0)]


def _usable(pool: Pool, shape: EpisodeShape) -> dict[str, np.ndarray]:
    usable = pool.fitting(shape).classes
    small = [f"{name} has {len(rows)}" for name, rows in pool.classes.items() if name not in usable]
    wanted, present = shape.way + shape.distractors, len(pool.classes)
    if present < wanted:
        episodes = f"{shape.way}-way episodes" + f" with {shape.distractors} distractors" * bool(shape.distractors)
        lower = "lower --distractors, or use" if shape.distractors else f"give --way {present}, or"
        remedy = f"{lower if present > 1 else 'use'} data with more classes"
        raise InputError(f"{episodes} need {wanted} classes, but {pool.title} has {present}; {remedy}.")
    need = f"{shape.shot} shots and {shape.query} queries need {shape.shot + shape.query} images a class"
    need += f" in its labelled {shape.labelled:.0%}" * (shape.labelled < 1)
    need += f", and {shape.unlabelled} more to leave unlabelled" * bool(shape.unlabelled)
    if len(usable) < wanted:
        raise InputError(f"{need}, but in {pool.title} {some_of(small, 3)}; lower --shot or --query.")
    if small:
        log.warning("Left out %d classes of %s, since %s: %s.", len(small), pool.title, need, some_of(small))
    return usable
