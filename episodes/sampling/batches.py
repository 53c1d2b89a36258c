"""Batches of rows, as a pure function of the seed and the step."""

from functools import lru_cache

import numpy as np

from episodes.sampling.semi import rank_in_class
from episodes.seeding import generator


class BatchSampler:
    """Passes over `rows` again and again, in a new order each time. With their `labels`, classes are spread evenly."""

    def __init__(self, rows: np.ndarray, batch: int, seed: int, purpose: str, labels: np.ndarray | None = None) -> None:
        self.rows, self.batch, self.seed, self.purpose, self.labels = rows, batch, seed, purpose, labels
        self.order = lru_cache(maxsize=2)(self._order)

    def draw(self, step: int) -> np.ndarray:
        first, start = divmod(step * self.batch, len(self.rows))
        indices = range(-start, self.batch, len(self.rows))  # where each pass begins, counted from the batch's start
        return np.concatenate(
            [self.order(first + n)[max(0, -place) : self.batch - place] for n, place in enumerate(indices)]
        )

    def _order(self, number: int) -> np.ndarray:
        order = generator(self.seed, self.purpose, number).permutation(len(self.rows))
        if self.labels is not None:
            labels = self.labels[order]
            order = order[np.lexsort((labels, (rank_in_class(labels) + 0.5) / np.bincount(labels)[labels]))]
        rows: np.ndarray = self.rows[order]
        return rows
