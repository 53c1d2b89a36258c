"""What it says of the other images when a person answers only where the guess is wrong.

Such answers are hard and lopsided examples, which mislead a classifier that takes them as typical. But if a share `r`
of a class's mistakes has been found, it is as if that share of its images had been looked at. So each of the others
counts as part of an example of the class, and the odds that it is wrong fall to `1 − r` of what they were.
"""

import numpy as np
import torch

from tpn.predict.transduction import Hints, Transduction

WRONG_FOR_EACH_RIGHT = 3  # the most that answers chosen without regard to the guess are taken to have
MOST_FOUND = 0.98
WEIGHT = 0.35  # of a guess as an example, if all the mistakes of its class have been found
WRONG_NEIGHBOURS = 0.8  # the share of a mistake's neighbours with the same guess that are wrong too
MORE_THAN_EXPECTED = 1.3  # Taking a class to have more mistakes than its confidence says leaves room to learn.


def keep_guesses(hints: Hints | None, before: Transduction, rows: np.ndarray, labels: np.ndarray) -> Hints | None:
    """Return `hints` with the guesses of `before` added, or None unless the new `labels` mostly correct them."""
    p, is_open = before.probabilities.numpy(), ~before.known
    guesses = p.argmax(1)
    keep = is_open[rows] & ((before.counts[labels] > 0) | before.from_names)  # A new class is news, and no mistake.
    rows, labels, is_wrong = rows[keep], labels[keep], (labels != guesses[rows])[keep]
    wrong, right_labels = rows[is_wrong], labels[is_wrong]

    def by_guess(some: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(guesses[some], weights, before.classes)

    # A class that was gone through to its end says nothing of how the others were.
    rest, found = 1 - by_guess(rows) / by_guess(is_open).clip(min=1), by_guess(wrong)
    if (excess := rest @ (found - WRONG_FOR_EACH_RIGHT * by_guess(rows[~is_wrong]))) <= 0:
        return None
    one_sided = excess / (rest @ found)

    # The share found is the count over what the confidence leads one to expect. Mistakes also lie together, so the
    # more have been found, the more of a found one's neighbours have been too.
    confidence = p[np.arange(len(p)), guesses][is_open]
    expected = MORE_THAN_EXPECTED * by_guess(is_open, 1 - confidence)
    around = before.space.neighbours[wrong].numpy()
    alike = is_open[around] & (guesses[around] == guesses[wrong, None])
    together = by_guess(wrong, (alike & np.isin(around, wrong)).sum(1))
    near = WRONG_NEIGHBOURS * by_guess(wrong, alike.sum(1))
    # Where the person has found mistakes in most classes, they have looked at the others too.
    breadth = expected[found > 0].sum() / (expected.sum() + 1e-9)
    overall = breadth * max(found.sum() / (expected.sum() + 1), together.sum() / (near.sum() + 2))
    by_guessed = np.maximum(found / (expected + 1), together / (near + 2)).clip(min=overall)
    # They may also have looked for all the images of one class, wherever those were put.
    by_true = np.bincount(right_labels, minlength=before.classes) / (
        p[is_open].sum(0) - by_guess(is_open, confidence) + 1
    )
    r, into = (
        torch.from_numpy(one_sided * each.clip(max=MOST_FOUND)).to(before.probabilities)
        for each in (by_guessed[guesses], by_true)
    )

    guess = torch.from_numpy(guesses)
    logits = torch.log1p(-torch.maximum(r[:, None], into)).scatter_(1, guess[:, None], 0)
    if hints is None:
        return Hints(logits, WEIGHT * r)
    logits += hints.logits
    return Hints(logits, torch.maximum(hints.weights, WEIGHT * r * (logits.argmax(1) == guess)), hints.accuracy)
