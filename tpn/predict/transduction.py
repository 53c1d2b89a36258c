"""A label and a confidence for each sample of a `Space`, from a few examples."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from episodes.sampling.semi import rank_in_class
from tpn.clusters import centre, class_means, unit
from tpn.fewshot.heads.graph_ridge import FAR_FROM_EXAMPLES, self_trained
from tpn.neighbours.space import Space, spread_out
from tpn.predict.calibration import Distances, corrected_temperature, held_out_scores, temperature_for
from tpn.products import fast_products

MOST_EXAMPLES, FEWEST_EXAMPLES = 1500, 30  # that teach: in all, and of each class that has so many
MOST_IN_POOL, FEWEST_IN_POOL = 2000, 40  # likewise, of the unlabelled samples
ANCHORS = 128  # examples that distances are measured to, unless there are more classes
FAR_FROM_CLASSES = 0.3  # of the usual cosine to the nearest
FOREIGN_TEMPERATURE = 0.3
NEVER = -1e4  # the logit of a class that nothing is known of
SUSPECT = 0.05  # the odds of its label against the likeliest, below which an example is suspect
CHUNK = 2**14  # samples at a time


class Hints(NamedTuple):
    """What is known of the unlabelled samples besides their features."""

    logits: Tensor
    """`[samples, classes]`, to add to the classifier's."""
    weights: Tensor
    """`[samples]`: how much of an example each is, for the class of its top logit."""
    accuracy: float = 0.0
    """For hints from the classes' names, which stand in for missing examples: how often to expect a right label."""


class Transduction:
    """`labels` `[samples]` count from 0 up to `classes`, or are -1 if unknown.

    `corrections` `[samples]` marks labels that were given because the guess was wrong, and so say nothing of how often.
    """

    @fast_products()
    def __init__(
        self,
        space: Space,
        labels: np.ndarray,
        classes: int,
        hints: Hints | None = None,
        corrections: np.ndarray | None = None,
    ) -> None:
        self.space, self.labels, self.known, self.classes = space, labels, labels >= 0, classes
        self._rows, unknown = _teachers(space, labels), np.flatnonzero(~self.known)
        self._pool = unknown[spread_out(len(unknown), max(MOST_IN_POOL, FEWEST_IN_POOL * classes))]
        self.counts = np.bincount(labels[self._rows], minlength=classes)
        """`[classes]`: the examples that teach, with a burst as one."""
        zero = space.nodes.new_zeros(())
        logits, weights, accuracy = hints or Hints(zero.expand(len(space), classes), zero.expand(len(space)))
        self.from_names = bool(accuracy and not self.counts.all())
        """Whether some class has only its name to go by."""
        can_give_all = self.from_names or self.counts.all()
        self._hints = logits if can_give_all else logits.masked_fill(torch.from_numpy(self.counts == 0), NEVER)

        # The sample of the pool stands for all of it, so each of its guesses weighs that much more.
        z = self._train((weights[self._pool] * len(unknown) / max(1, len(self._pool))).clamp(max=1))
        self._calibrate(z @ self._weights, accuracy, corrections)
        self._logits = self._temperature * self._cosines(space.smooth, space.lengths, self._weights) + self._hints
        self.probabilities = self._logits.softmax(1)
        """`[samples, classes]`. An example has 1 for its label."""
        self.probabilities[torch.from_numpy(self.known)] = self._one_hot(labels[self.known])

    def _train(self, guess_weights: Tensor) -> Tensor:
        """Fit the ridge classifier to the examples and the pool's hints. Returns the pool's `embedding`."""
        rows, pool = self._rows, self._pool
        one_hot, guesses = self._one_hot(self.labels[rows]), self._one_hot(self._hints[pool].argmax(1))
        central, theirs = (np.r_[rows, pool], torch.cat([one_hot, guesses])) if self.from_names else (rows, one_hot)
        self._centre = centre(self.space.nodes[central], theirs[:, theirs.any(0)])
        self._anchor_rows = rows[
            np.argsort(rank_in_class(self.labels[rows]), kind="stable")[: max(ANCHORS, self.classes)]
        ]
        examples, z, self._anchors = map(self.embedding, (rows, pool, self._anchor_rows))
        weak, scale = guess_weights > 0, guess_weights[guess_weights > 0, None].sqrt()
        teachers, targets = torch.cat([examples, scale * z[weak]]), torch.cat([one_hot, scale * guesses[weak]])
        self._held_out = held_out_scores(teachers, targets, len(examples))
        self._weights = self_trained(teachers, targets, z, ~self._is_apart(pool), self._hints[pool])
        return z

    def _calibrate(self, scores: Tensor, by_names: float, corrections: np.ndarray | None) -> None:
        """Find the temperature for the pool's `scores`. `by_names` is any accuracy to expect from the names."""
        expected, self.is_foreign = by_names, False
        if not self.from_names:
            distances = Distances.of(self.space, self.labels, self._anchor_rows, self._pool)
            expected = max(expected, distances.expected_accuracy(self.counts[self.counts > 0]))
            self.is_foreign = distances.is_foreign and not by_names
        telling = self._can_hold_out(self._rows) & (True if corrections is None else ~corrections[self._rows])
        rows, guess = self._rows[telling], temperature_for(expected, scores, self._hints[self._pool])
        labels = torch.from_numpy(self.labels[rows])
        fitted = corrected_temperature(guess, self._held_out[telling], self._hints[rows], labels)
        self._temperature = FOREIGN_TEMPERATURE if self.is_foreign else fitted

    def embedding(self, rows: np.ndarray) -> Tensor:
        """Return `[rows, dim]`: the propagated features, centred and of unit length."""
        return unit(self.space.smooth[rows] - self._centre)

    @cached_property
    @fast_products()
    def unlike(self) -> np.ndarray:
        """`[samples]`: which resemble no example, so that their label is only the nearest."""
        if self.is_foreign or self.known.all():
            return ~self.known
        # Propagation makes a stray sample resemble its neighbours, so this looks at it as it came.
        cosines = self._cosines(self.space.nodes, torch.ones(1), self._means.T).amax(1).numpy()
        stray = cosines <= FAR_FROM_CLASSES * max(0, np.quantile(cosines[~self.known], 0.75))
        return np.asarray(~self.known & (stray | self._is_apart(slice(None)).numpy()))

    def suspects(self) -> dict[int, int]:
        """Return the examples that the others put in another class, with that class. The likeliest come first."""
        logits = self._logits.clone()
        logits[self._rows] = self._temperature * self._held_out + self._hints[self._rows]
        rows = np.flatnonzero(self.known)
        rows = rows[self._can_hold_out(rows)]
        p = logits[rows].softmax(1).numpy()
        odds = p[np.arange(len(rows)), self.labels[rows]] / p.max(1)
        return {int(rows[i]): int(p[i].argmax()) for i in np.argsort(odds) if odds[i] < SUSPECT and p[i].max() > 0.5}

    def logits(self) -> Tensor:
        """Return `[samples, classes]`. An example that the classifier gets wrong has its label put on top."""
        logits = self._logits.clamp(min=self._logits.amax(1, keepdim=True) - 30)
        rows, labels = torch.from_numpy(np.flatnonzero(self.known)), torch.from_numpy(self.labels[self.known])
        top = logits[rows].scatter(1, labels[:, None], -torch.inf).amax(1)
        logits[rows, labels] = torch.maximum(logits[rows, labels], top + 1)
        return logits

    def own_probabilities(self, rows: np.ndarray) -> Tensor:
        """Return `[rows, classes]` by the classifier, whatever their labels."""
        return self._logits[rows].softmax(1)

    def nearer_to(self, rows: np.ndarray) -> np.ndarray:
        """Tell `[samples]`: which resemble one of `rows` more than they do any example or class."""
        if not len(rows):
            return np.zeros(len(self.space), bool)
        others = self.embedding(rows[spread_out(len(rows), ANCHORS)])
        columns = torch.cat([others, self._anchors, self._means]).T
        return (self._most_alike(self.space.smooth, self.space.lengths, columns)[1] < len(others)).numpy()

    def probabilities_of(self, vectors: np.ndarray) -> Tensor:
        """Return `[vectors, classes]` for new samples, none of which changes the result for another."""
        smooth = self.space.place(vectors)
        return (self._temperature * self._cosines(smooth, smooth.norm(dim=1), self._weights)).double().softmax(1)

    @cached_property
    def _means(self) -> Tensor:
        """`[classes, dim]`: the directions of the classes' means."""
        rows = np.r_[self._rows, self._pool]
        return unit(class_means(self.embedding(rows), self.probabilities[rows]))

    def _can_hold_out(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.from_names | (self.counts[self.labels[rows]] > 1))

    def _is_apart(self, rows: np.ndarray | slice) -> Tensor:
        """Tell which are far from every example, even after propagation."""
        smooth, lengths = self.space.smooth[rows], self.space.lengths[rows]
        if self.from_names or not len(smooth):
            return torch.zeros(len(smooth), dtype=torch.bool)
        far = self._most_alike(smooth, lengths, self._anchors.T)[0] < FAR_FROM_EXAMPLES
        if len(self._anchors) < len(self._rows):  # An example that is no anchor still speaks for its neighbours.
            far &= ~torch.from_numpy(self.known)[self.space.neighbours[rows]].any(1)
        return far

    def _most_alike(self, x: Tensor, lengths: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
        """Return the largest of `_cosines` for each row, and its column."""
        parts = [
            self._cosines(*part, columns).max(1) for part in zip(x.split(CHUNK), lengths.split(CHUNK), strict=True)
        ]
        return torch.cat([each.values for each in parts]), torch.cat([each.indices for each in parts])

    def _cosines(self, x: Tensor, lengths: Tensor, columns: Tensor) -> Tensor:
        """Return `unit(x − centre) @ columns`, without a copy of `x`, whose rows have the `lengths`."""
        products = x @ torch.cat([columns, self._centre.T], 1)
        squares = lengths.square() - 2 * products[:, -1] + self._centre.square().sum()
        return (products[:, :-1] - self._centre @ columns).mul_(squares.clamp(min=1e-12).rsqrt()[:, None])

    def _one_hot(self, labels: np.ndarray | Tensor) -> Tensor:
        return F.one_hot(torch.as_tensor(labels), self.classes).to(self.space.nodes)


def _teachers(space: Space, labels: np.ndarray) -> np.ndarray:
    """Return the examples to learn from: one frame of each burst, and not too many of a class."""
    rows = np.flatnonzero(labels >= 0)
    around = space.neighbours[rows].numpy()
    # Frames of a burst are nearer to each other than to anything else, and than neighbours usually are.
    is_twin = (labels[around] == labels[rows, None]).cumprod(1) * (space.distances[rows] < space.spacing).numpy()
    rows = rows[~(is_twin * (around < rows[:, None])).any(1)]
    counts = np.bincount(labels[rows])
    steps = np.maximum(1, counts / max(FEWEST_EXAMPLES, MOST_EXAMPLES / max(1, len(counts))))
    return np.asarray(rows[rank_in_class(labels[rows]) % steps[labels[rows]] < 1])
