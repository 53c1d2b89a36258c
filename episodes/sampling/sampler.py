"""Episodes, as rows of a store."""

import logging
from typing import NamedTuple

import numpy as np

from episodes.config import EpisodeShape
from episodes.errors import InputError, some_of
from episodes.seeding import distinct, generator, uniforms
from episodes.splits import Pool

log = logging.getLogger(__name__)

AT_A_TIME = 2**17  # random numbers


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
        orders = [_shuffled(self.classes, seed, n) for n in range(splits)] if shape.labelled < 1 else [self.classes]
        self.rows = np.stack([np.concatenate(order) for order in orders])
        """For each split, the classes one after another, each with its labelled rows first."""
        self.sizes = np.array([len(rows) for rows in self.classes])
        self.starts = self.sizes.cumsum() - self.sizes
        self.known = np.array([shape.labelled_count(size) for size in self.sizes.tolist()])
        self.room = room = self.known - shape.shot
        """The most queries that each class can give."""
        queries = shape.way * shape.query
        if shape.imbalance is not None and room.min() < queries:
            log.info("Some classes of %s can give only %d queries, which limits the imbalance.", pool.title, room.min())
        classes = shape.way + shape.distractors
        each = shape.unlabelled + shape.shot + (shape.query if shape.imbalance is None else min(queries, room.max()))
        self.ends = np.cumsum([classes, queries, classes * shape.unlabelled, classes * each])
        """Of the parts of an episode's random numbers, which `_draw` names."""

    def draw(self, numbers: range | int) -> Episodes:
        """One episode, or consecutive ones."""
        numbers = numbers if isinstance(numbers, range) else range(numbers, numbers + 1)
        batch = max(1, AT_A_TIME // int(self.ends[-1]))
        parts = (self._draw(numbers[start : start + batch]) for start in range(0, len(numbers), batch))
        return Episodes(*map(np.concatenate, zip(*parts, strict=True)))

    def _draw(self, numbers: range) -> Episodes:
        way, shot, episodes = self.shape.way, self.shape.shot, np.arange(len(numbers))[:, None]
        draws = uniforms(self.seed, "episode", numbers, int(self.ends[-1]))
        for_classes, for_queries, for_unlabelled, for_images = np.split(draws, self.ends[:-1], 1)
        classes = distinct(for_classes, len(self.classes))
        counts = self._query_counts(self.room[classes[:, :way]], numbers)
        for_images = for_images.reshape(*classes.shape, -1)[..., : self.shape.unlabelled + shot + counts.max()]
        unlabelled, labelled = (self.starts[classes, None] + indices for indices in self._indices(for_images, classes))
        asked = np.arange(counts.max()) < counts[..., None]
        queries = labelled[:, :way, shot:][asked].reshape(len(numbers), -1)
        answers = asked.nonzero()[1].reshape(queries.shape)
        order, splits = for_queries.argsort(), (numbers.start + episodes) % len(self.rows)  # no place tells a class
        return Episodes(
            self.rows[splits, labelled[:, :way, :shot].reshape(len(numbers), -1)],
            np.tile(np.arange(way).repeat(shot), (len(numbers), 1)),
            self.rows[splits, unlabelled.reshape(for_unlabelled.shape)[episodes, for_unlabelled.argsort()]],
            self.rows[splits, queries[episodes, order]],
            answers[episodes, order],
        )

    def _indices(self, draws: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
        """Within their classes, of the unlabelled images and of the others: `[episodes, classes, images]` each."""
        sizes, known, count = self.sizes[classes], self.known[classes], self.shape.unlabelled
        if self.shape.labelled == 1:
            return np.split(distinct(draws, sizes), [count], -1)
        return [known[..., None] + distinct(draws[..., :count], sizes - known), distinct(draws[..., count:], known)]

    def _query_counts(self, room: np.ndarray, numbers: range) -> np.ndarray:
        """`[episodes, way]`, like `room`."""
        if self.shape.imbalance is None:
            return np.full_like(room, self.shape.query)
        rngs = (generator(self.seed, "imbalance", number) for number in numbers)
        return np.stack([_lopsided(self.shape, *each) for each in zip(room, rngs, strict=True)])


def _lopsided(shape: EpisodeShape, room: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    way, queries = shape.way, shape.way * shape.query
    shares = rng.dirichlet([shape.imbalance] * way) if shape.imbalance else np.eye(way)[rng.integers(way)]
    # Sainte-Laguë's rounding, which passes on to the others what a class has no room for.
    owners = np.arange(way).repeat(np.minimum(room, queries))
    claims = (shares[owners] + 1e-12) / (np.arange(len(owners)) - np.searchsorted(owners, owners) + 0.5)
    return np.bincount(owners[np.argsort(-claims, kind="stable")[:queries]], minlength=way)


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
        lower = "lower `distractors`, or use" if shape.distractors else f"give `way={present}`, or"
        remedy = f"{lower if present > 1 else 'use'} data with more classes"
        raise InputError(f"{episodes} need {wanted} classes, but {pool.title} has {present}; {remedy}.")
    need = f"{shape.shot} shots and {shape.query} queries need {shape.shot + shape.query} images a class"
    need += f" in its labelled {shape.labelled:.0%}" * (shape.labelled < 1)
    need += f", and {shape.unlabelled} more to leave unlabelled" * bool(shape.unlabelled)
    if len(usable) < wanted:
        raise InputError(f"{need}, but in {pool.title} {some_of(small, 3)}; lower `shot` or `query`.")
    if small:
        log.warning("Left out %d classes of %s, since %s: %s.", len(small), pool.title, need, some_of(small))
    return usable
