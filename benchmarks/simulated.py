"""Collections whose true labels are known, and a person who answers from them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import tpn
from benchmarks.collections_of_images import lopsided, sample
from tpn.neighbours.space import Space
from tpn.predict.answers import Answer
from tpn.predict.labelling import Labelling

DRAWS, BURSTS = 20, 4  # the second for each class


class Photos:
    def __init__(self, folder):
        self.name, (self.files, self.labels, self.classes) = Path(folder).name, sample(folder)
        self.vectors = tpn.embed(self.files, device="cpu")

    def draws(self, shots):
        for seed in range(DRAWS):
            known, pool = lopsided(self.labels, shots, seed)
            rows = np.r_[known, np.random.default_rng(seed).permutation(pool)]
            yield Draw(self.vectors[rows], self.labels[rows], len(known), seed, rows)

    def bursts(self):
        """Yield draws whose three examples of a class are one image, and two more frames of it."""
        rng, classes = np.random.default_rng(0), np.arange(len(self.classes))
        firsts = np.stack([np.flatnonzero(self.labels == label)[:BURSTS] for label in classes])
        frames = tpn.embed([frame(self.files[row], rng) for row in firsts.flat for _ in range(2)], device="cpu")
        for seed in range(DRAWS):
            chosen = rng.integers(BURSTS, size=len(classes))
            known, more = firsts[classes, chosen], frames.reshape(*firsts.shape, 2, -1)[classes, chosen]
            pool = np.setdiff1d(lopsided(self.labels, 1, seed)[1], known)
            vectors = np.vstack([self.vectors[known], more[:, 0], more[:, 1], self.vectors[pool]])
            yield Draw(vectors, np.r_[np.tile(classes, 3), self.labels[pool]], 3 * len(classes), seed)

    def against(self, other, shots):
        """Yield draws with these examples and the `other`'s images. A class that these lack has the label -1."""
        numbers = np.array([self.classes.index(name) if name in self.classes else -1 for name in other.classes])
        for seed in range(DRAWS):
            known, pool = (
                lopsided(self.labels, shots, seed)[0],
                np.random.default_rng(seed).permutation(len(other.labels))[:500],
            )
            vectors = np.vstack([self.vectors[known], other.vectors[pool]])
            yield Draw(vectors, np.r_[self.labels[known], numbers[other.labels[pool]]], len(known), seed)


def frame(file, rng):
    """Return the image cropped by up to 4% on each side, and with up to 5% more or less light."""
    with Image.open(file) as image:
        box = np.tile(image.size, 2) * ([0, 0, 1, 1] + rng.uniform(0, 0.04, 4) * [1, 1, -1, -1])
        cropped = image.convert("RGB").resize(image.size, Image.Resampling.BICUBIC, tuple(box))
    return ImageEnhance.Brightness(cropped).enhance(rng.uniform(0.95, 1.05))


@dataclass
class Draw:
    vectors: np.ndarray
    truth: np.ndarray
    examples: int  # the first rows. The rest are the pool, in a random order.
    seed: int
    rows: np.ndarray = None

    @cached_property
    def space(self):
        return Space(self.vectors)

    @cached_property
    def first(self):
        return self.label(self.given)

    @property
    def pool(self):
        return np.arange(self.examples, len(self.truth))

    @property
    def given(self):
        return self.answers(range(self.examples), "example")

    def answers(self, rows, asked=""):
        return {int(row): Answer(f"{self.truth[row]:03}", asked) for row in rows}

    def label(self, *sources, **more):
        return Labelling(self.space, self.pool, sources, **more)

    def guesses(self, labelling):
        return (
            np.array(labelling.classes, int)[labelling.probabilities.argmax(1)]
            if labelling.fitted
            else 0 * self.truth - 1
        )

    def error(self, labelling):
        """Over the whole pool, with what has been answered."""
        return (self.guesses(labelling) != self.truth)[self.pool].mean()

    def logistic_error(self, rows):
        z = normalize(self.vectors)
        guesses = LogisticRegression(C=10, max_iter=1000).fit(z[rows], self.truth[rows]).predict(z)
        guesses[rows] = self.truth[rows]
        return (guesses != self.truth)[self.pool].mean()
