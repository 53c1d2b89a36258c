"""Training a classifier by a method."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from episodes.errors import InputError
from episodes.pixels import load_batch, send
from episodes.sampling.batches import BatchSampler
from episodes.sampling.semi import Division
from episodes.seeding import generator
from episodes.store import Store
from tpn.flat.batch import Batch
from tpn.flat.config import FlatConfig
from tpn.flat.method import Method
from tpn.flat.model import FlatModel
from tpn.losses import cross_entropy
from tpn.nets.batch_layers import average_statistics
from tpn.runner.device import device_of
from tpn.runner.inference import over_images
from tpn.runner.task import Step, Task


class FlatTask(Task):
    """`L = L_s + ramp · (the method's unlabelled terms)`."""

    model: FlatModel
    keeps_best = False  # choosing a model would spend labels that the run claims not to have
    memory_settings = "`unlabelled_batch`, `labelled_batch` or `size`"

    def __init__(self, model: FlatModel, method: Method, data: Division, config: FlatConfig) -> None:
        super().__init__()
        assert config.labelled_batch
        self.model, self.method, self.data, self.config = model, method, data, config
        labels = data.store.labels[data.labelled]
        self.labelled = BatchSampler(data.labelled, config.labelled_batch, config.seed, "labelled batch", labels)
        self.shares = nn.Buffer(torch.from_numpy(np.bincount(labels) / len(labels)).float(), persistent=False)
        self.lean = nn.Buffer(torch.zeros_like(self.shares), persistent=bool(config.survey))
        others = data.pool[~np.isin(data.pool, data.labelled)]
        self.pool = data.pool if config.labelled_in_pool or not len(others) else others
        self.unlabelled = BatchSampler(
            np.arange(len(self.pool)), config.unlabelled_batch, config.seed, "unlabelled batch"
        )
        # The pool may be sorted by class, so an image's place in it would give its hidden label away.
        self.numbers = generator(0, "pool numbers").permutation(len(self.pool))
        method.build(len(self.pool))

    def batch(self, step: Step) -> Batch:
        device, rows = device_of(self.model), self.labelled.draw(step.number)
        indices = self.unlabelled.draw(step.number)
        indices = indices[np.argsort(self.pool[indices] >= len(self.data.store.labels), kind="stable")]
        assert step.averaged is None or isinstance(step.averaged, FlatModel)
        leaning = self.shares * self.lean.exp()
        return Batch(
            send(self.data.store.labels[rows], device),
            leaning * (self.shares.sum() / leaning.sum()),
            self.lean * max(0, 1 - 2 * step.progress) if self.config.fading_lean else self.lean,
            send(self.numbers[indices], device),
            step.progress,
            step.averaged,
            generator(self.config.seed, "augment", step.number),
            load_batch(self.data.store, rows, device),
            cache(lambda: self._pool_images(self.pool[indices], device)),
            self.config,
        )

    def _pool_images(self, rows: np.ndarray, device: torch.device) -> Tensor:
        """Load `rows`, in which those of the store come before those of the further unlabelled images."""
        store, extra = self.data.store, self.data.extra
        own = rows < len(store.labels)
        if own.all() or not extra:
            return load_batch(store, rows, device)
        return torch.cat(
            [load_batch(store, rows[own], device), load_batch(extra, rows[~own] - len(store.labels), device)]
        )

    def loss(self, step: Step) -> dict[str, Tensor]:
        batch = self.batch(step)
        terms = self.method.loss(self.model, batch)
        if not self.config.network.shared_statistics:
            average_statistics(self.model)
        labels = batch.labels.expand(terms.labelled.shape[:-1])
        supervised = terms.labelled_loss
        if supervised is None:
            supervised = cross_entropy(terms.labelled, labels, self.config.smoothing).mean(-1).sum()
        others = terms.unlabelled if isinstance(terms.unlabelled, dict) else {"unlabelled": terms.unlabelled}
        if "labelled" in others:
            raise InputError("A method's term cannot be called labelled; rename it, or give it as labelled_loss.")
        if wide := [name for name, term in others.items() if isinstance(term, Tensor) and term.numel() != 1]:
            raise InputError(f"The method's {wide[0]} term is not one number; take its mean.")
        weight, zero = ramp(step.progress, self.config.ramp), supervised.new_zeros(())
        parts = {"loss_labelled": supervised} | {f"loss_{name}": zero + weight * term for name, term in others.items()}
        figures = {
            "loss": sum(parts.values(), zero),
            **parts,
            "accuracy": 100 * (terms.labelled.argmax(-1) == labels).float().mean(),
        }
        return figures if terms.used is None else figures | {"used": 100 * terms.used.mean()}

    def validate(self, model: FlatModel) -> dict[str, float]:  # type: ignore[override]
        return score(model, self.data.store, self.data.val) if len(self.data.val) else {}


def ramp(progress: float, length: float) -> float:
    return math.exp(-5 * (1 - progress / length) ** 2) if progress < length else 1.0


def score(model: FlatModel, store: Store, rows: np.ndarray) -> dict[str, float]:
    """In percent, the accuracy and that of the worst class. Several networks are scored one by one, and averaged."""

    def guesses(images: Tensor) -> list[Tensor]:
        return [model(images / 255, network).argmax(1) for network in range(len(model.networks))]

    predictions, labels = torch.stack(over_images(guesses, store, rows, device_of(model))), store.labels[rows]
    correct = 100 * (predictions.cpu().numpy() == labels).mean(0)
    counts = np.bincount(labels)
    worst = (np.bincount(labels, correct)[counts > 0] / counts[counts > 0]).min()
    return {"accuracy": float(correct.mean()), "worst_class": float(worst)}
