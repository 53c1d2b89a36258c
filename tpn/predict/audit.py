"""The accuracy of a labelling without the truth, from a person's answers for a random sample. Imports no torch."""

from dataclasses import dataclass
from itertools import filterfalse, islice

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, softmax

from tpn.predict.answers import Answer

BATCH, FEWEST = 50, 10  # images that are drawn at a time, and that an estimate needs
LEAST_ANSWERED = 0.75  # of the images up to the last one that counts


@dataclass(frozen=True)
class Estimate:
    """The share of the whole collection's labels that is right, taking those that were given one by one as right."""

    accuracy: float
    low: float
    high: float
    """With `low`, the 95% interval."""
    checked: int
    """The images of the audit."""
    more: int
    """How many more would halve the interval."""

    def __str__(self) -> str:
        interval = f"{np.floor(100 * self.low):.0f} to {np.ceil(100 * self.high):.0f}%"
        more = f"; {self.more} more would halve the interval" if self.more else ""
        right = f"About {100 * self.accuracy:.0f}% of the labels are right ({interval})"
        return f"{right}, by an audit of {self.checked} images{more}."


class Audit:
    """Takes the `pool` in its order, which must be random, without the images that were answered for another reason.

    A person who fixes mistakes here and there has answered some of those images too. So only an unbroken stretch from
    the start counts, and any few gaps in it widen the interval.
    """

    def __init__(self, pool: ArrayLike, answers: dict[int, Answer]) -> None:
        rows, is_open = np.asarray(pool), ("audit", "left")
        settled = [i for i, answer in answers.items() if answer.asked not in is_open and answer.status in ("", "none")]
        self._size, self._open = len(rows), rows[~np.isin(rows, settled)].tolist()
        self._asked = {index: answer for index, answer in answers.items() if answer.asked == "audit"}
        stretch = self._open[: int(len(self._asked) / LEAST_ANSWERED)]
        done = np.array([index in self._asked and self._asked[index].status != "skipped" for index in stretch], bool)
        ends = np.flatnonzero(done & (done.cumsum() >= LEAST_ANSWERED * np.arange(1, len(done) + 1)))
        self._length = int(ends[-1]) + 1 if len(ends) else 0
        self.sample = [stretch[place] for place in np.flatnonzero(done[: self._length])]
        """The images whose answers measure the labels, and so must not teach."""

    @property
    def is_unfinished(self) -> bool:
        """Whether it has been begun, but has too few answers or has passed over an image."""
        begun = len(self._asked)
        return 0 < begun < min(FEWEST, len(self._open)) or not all(map(self._asked.__contains__, self._open[:begun]))

    def draw(self) -> list[int]:
        """Return the next images to check."""
        return list(islice(filterfalse(self._asked.__contains__, self._open), BATCH))

    def estimate(self, right: int) -> Estimate | None:
        """`right` is how many of the `sample` the method labelled as the person did."""
        checked, length, rest = len(self.sample), self._length, len(self._open) - len(self.sample)
        if checked < min(FEWEST, len(self._open)) or not checked:
            return None
        most = right + length - checked  # A gap is wrong at the low end, and right at the high one.
        wrong = (
            rest * (1 - (right + most) / 2 / length),
            _most_of_rest(length - right, right, rest),
            rest - _most_of_rest(most, length - most, rest),
        )
        accuracy, low, high = (float(1 - count / self._size) for count in wrong)
        more = np.arange(rest + 1)
        widths = np.sqrt((rest - more) ** 2 / (checked + more) + rest - more)
        return Estimate(accuracy, low, high, checked, int(more[widths <= widths[0] / 2][0]))


def _most_of_rest(hits: int, misses: int, rest: int) -> int:
    """Return the 97.5% bound on the hits among the `rest`: Clopper and Pearson's, for a collection that is finite."""
    if not misses:
        return rest
    counts = np.arange(rest + 1)
    log_p = betaln(counts + hits + 1, rest - counts + misses) - betaln(counts + 1, rest - counts + 1)  # beta-binomial
    return int(np.searchsorted(softmax(log_p).cumsum(), 0.975))
