"""Hints from the classes' names, by a model that compares images with words."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from tpn.clusters import unit
from tpn.predict.transduction import Hints

TEMPERATURE = 100  # CLIP's own
BIAS = 0.5  # the part of a name's mean score that is the name's own, and not its class's share of the images
WEIGHT = 0.35  # on the log-probabilities
EXAMPLES = 2  # of each class, that its name is worth


class Names:
    """`images` `[samples, dim]` are the model's vectors, and `embed_names` gives unit ones `[names, dim]`."""

    def __init__(self, images: np.ndarray, embed_names: Callable[[Sequence[str]], np.ndarray]) -> None:
        self._images, self._embed_names = unit(torch.from_numpy(images)), embed_names
        self._vectors: dict[str, np.ndarray] = {}

    def hints(self, classes: Sequence[str], labels: np.ndarray) -> Hints:
        """Return a prior for each sample. It fades as `labels` `[samples]` come, and sooner if they contradict it."""
        if new := [name for name in classes if name not in self._vectors]:
            self._vectors |= zip(new, self._embed_names(new), strict=True)
        logits = TEMPERATURE * self._images @ torch.from_numpy(np.stack([self._vectors[name] for name in classes])).T
        log_p = (logits - BIAS * logits.mean(0)).log_softmax(1).clamp(min=-14)
        confidence, guesses = log_p.exp().max(1)
        known, chance = labels >= 0, 1 / len(classes)
        right = ((guesses.numpy() == labels).sum() + 2) / (known.sum() + 2)
        trust = float(np.clip(2 * (right - chance) / (1 - chance), 0.05, 1))
        strength = trust * EXAMPLES / (EXAMPLES + known.sum() / len(classes))
        weights = confidence * (EXAMPLES * strength / (torch.bincount(guesses, confidence) + 2))[guesses]
        doubt = 1 - float(confidence.mean())
        doubt *= min(1, 0.5 + doubt)  # Where the model errs little, the graph mends half of it.
        return Hints(WEIGHT * strength * log_p, weights, chance + trust * (1 - doubt - chance))
