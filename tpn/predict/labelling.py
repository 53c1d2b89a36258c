"""From a person's answers to a label for every sample, and to what to ask next."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from tpn.clusters import centre, unit
from tpn.neighbours.search import nearest
from tpn.neighbours.space import Space, spread_out
from tpn.neighbours.sparse_graph import as_sparse
from tpn.predict.answers import Answer, merged
from tpn.predict.audit import Audit, Estimate
from tpn.predict.corrections import keep_guesses
from tpn.predict.names import Names
from tpn.predict.suggest import COUNT, doubts, suggest
from tpn.predict.transduction import Transduction

NOT_BY_CHOICE = ("example", "suggested")
NEAREST, MOST_PAIRS = 5, 5 * 10**7


class Labelling:
    """Depends on its arguments alone, so a session and a later run on its table agree.

    Args:
        space: The examples and the collection.
        pool: The samples of the collection, in a random order.
        sources: Answers by sample. A later source corrects an earlier one.
        classes: Any that there are besides those of the answers.
        names: Hints from the classes' names.
    """

    def __init__(
        self,
        space: Space,
        pool: np.ndarray,
        sources: Sequence[dict[int, Answer]],
        classes: Sequence[str] = (),
        names: Names | None = None,
    ) -> None:
        self.space, self.pool, self.answers = space, pool, merged(sources)
        self.classes = sorted({*classes, *(answer.label for answer in self.answers.values())} - {""})
        numbers = {name: number for number, name in enumerate(self.classes)}
        self.labels = np.full(len(space), -1)
        """`[samples]`: the answers' classes, or -1."""
        self.labels[list(self.answers)] = [numbers.get(answer.label, -1) for answer in self.answers.values()]
        self.audit = Audit(pool, self.answers)
        self.fitted = self._fit(sources, names if len(self.classes) > 1 else None)
        """None until there are two classes to tell apart."""
        self.probabilities = self.fitted.probabilities.clone() if self.fitted else torch.zeros(len(space), 0)
        """`[samples, classes]`, with 1 for an answer."""
        self.is_stated = self._having("") & (self.labels >= 0)
        """`[samples]`: which have a label from a person."""
        if self.fitted:
            guessed = np.flatnonzero(self._having("guess"))
            self.probabilities[guessed] = self.fitted.own_probabilities(guessed)
            self.probabilities[self.audit.sample] *= torch.from_numpy(~self.is_stated[self.audit.sample, None])
            self.probabilities[self.is_stated, self.labels[self.is_stated]] = 1

    @cached_property
    def unlike(self) -> np.ndarray:
        """`[samples]`: which have no answer, and resemble no example or most an image that is of no class."""
        if not self.fitted:
            return np.zeros(len(self.space), bool)
        is_none = self._having("none")
        return np.asarray(
            (self.fitted.unlike | self.fitted.nearer_to(np.flatnonzero(is_none))) & ~self.is_stated & ~is_none
        )

    @cached_property
    def suggested(self) -> list[int]:
        return self.suggest(COUNT)

    @property
    def to_audit(self) -> list[int]:
        return self.audit.draw() if self.fitted else []

    def suggest(self, count: int) -> list[int]:
        answered = np.flatnonzero(self.is_stated | self._having("none") | self._having("skipped"))
        rows = self.pool[~np.isin(self.pool, answered)]
        if self.fitted:
            return suggest(self.fitted.embedding, doubts(self.probabilities, self.unlike), rows, answered, count)
        some = self.space.nodes[spread_out(len(self.space), 2000)]
        middle = centre(some, torch.ones_like(some[:, :1]))

        def embedding(rows: np.ndarray) -> Tensor:
            return unit(self.space.smooth[rows] - middle)

        return suggest(embedding, np.ones(len(self.space)), rows, answered, count)

    @cached_property
    def estimate(self) -> Estimate | None:
        if not (self.fitted and (sample := self.audit.sample)):
            return None
        guesses = (self.classes[number] for number in self.fitted.probabilities[sample].argmax(1))
        pairs = zip((self.answers[index] for index in sample), guesses, strict=True)
        return self.audit.estimate(sum(answer.label == (answer.replaced or guess) for answer, guess in pairs))

    @cached_property
    def suspects(self) -> dict[int, str]:
        """The given labels that are probably wrong, each with the likelier class. The likeliest come first."""
        found = self.fitted.suspects() if self.fitted else {}
        return {index: self.classes[label] for index, label in found.items() if self.is_stated[index]}

    def unlike_groups(self) -> list[list[int]]:
        """Return the `unlike` samples in groups of neighbours, the largest first. Those that are alone come last."""
        rows = np.flatnonzero(self.unlike)
        if not len(rows):
            return []
        nearest = self.space.neighbours[:, :3].numpy()
        groups = connected_components(as_sparse(np.ones(nearest.shape), nearest)[rows][:, rows], directed=False)[1]
        sizes = np.bincount(groups)[groups]
        groups = np.where(sizes > 2, groups, -1)
        order = np.lexsort([groups, -sizes * (sizes > 2)])
        return [part.tolist() for part in np.split(rows[order], np.flatnonzero(np.diff(groups[order])) + 1)]

    def nearest_examples(self, rows: np.ndarray) -> np.ndarray:
        """Return `[rows, a few]`: the nearest samples that a person has labelled. A row may be among its own."""
        known = np.flatnonzero(self.is_stated)
        known = known[spread_out(len(known), max(100, MOST_PAIRS // len(rows)))]
        if not len(known):
            return np.empty((len(rows), 0), int)
        return np.asarray(known[nearest(self.space.nodes[rows], self.space.nodes[known], NEAREST)[1].numpy()])

    def _fit(self, sources: Sequence[dict[int, Answer]], names: Names | None) -> Transduction | None:
        """Take the sources in turn, since a person's corrections say something of the guesses that they saw."""
        teaching, classes = self.labels.copy(), len(self.classes)
        teaching[self.audit.sample] = -1
        hints = names.hints(self.classes, teaching) if names else None
        labels, corrections = np.full(len(teaching), -1), np.zeros(len(teaching), bool)
        in_pool = np.isin(np.arange(len(teaching)), self.pool)

        def fit() -> Transduction | None:
            can_tell = names or len(np.unique(labels[labels >= 0])) > 1
            return Transduction(self.space, labels.copy(), classes, hints, corrections) if can_tell else None

        for source in sources:
            standing = [
                index
                for index, answer in source.items()
                if answer.label and answer.label == self.answers.get(index, Answer("")).label
            ]
            rows = np.array(standing, int)
            is_chosen = np.array([source[index].asked not in NOT_BY_CHOICE for index in standing], bool) & in_pool[rows]
            labels[rows[~is_chosen]] = teaching[rows[~is_chosen]]
            rows = rows[(labels[rows] < 0) & (teaching[rows] >= 0)]
            if len(rows) and (before := fit()) and (kept := keep_guesses(hints, before, rows, teaching[rows])):
                hints, corrections[rows] = kept, True
            labels[rows] = teaching[rows]
        return fit()

    def _having(self, status: str) -> np.ndarray:
        mask = np.zeros(len(self.space), bool)
        mask[[index for index, answer in self.answers.items() if answer.status == status]] = True
        return mask
