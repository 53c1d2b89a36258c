"""Training a classifier by a method."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from episodes.errors import InputError
from episodes.pixels import send
from episodes.sampling.batches import BatchSampler
from episodes.sampling.semi import Division
from episodes.seeding import generator
from tpn.encoders.encoder import single_view
from tpn.flat.batch import Batch
from tpn.flat.config import FlatConfig
from tpn.flat.hints import MOST_CLASSES
from tpn.flat.inputs import Inputs
from tpn.flat.method import Method
from tpn.flat.model import FlatModel
from tpn.losses import cross_entropy, fading
from tpn.nets.batch_layers import average_statistics
from tpn.runner.device import device_of
from tpn.runner.task import Step, Task


class FlatTask(Task):
    """`L = L_s + ramp · (the method's unlabelled terms)`."""

    model: FlatModel
    keeps_best = False  # choosing a model would spend labels that the run claims not to have
    memory_settings = "`unlabelled_batch`, `labelled_batch` or `size`"

    def __init__(self, model: FlatModel, method: Method, inputs: Inputs, data: Division, config: FlatConfig) -> None:
        super().__init__()
        assert config.labelled_batch
        self.model, self.method, self.inputs, self.data, self.config = model, method, inputs, data, config
        labels = data.store.labels[data.labelled]
        self.labelled = BatchSampler(data.labelled, config.labelled_batch, config.seed, "labelled batch", labels)
        self.shares = nn.Buffer(torch.from_numpy(np.bincount(labels) / len(labels)).float(), persistent=False)
        self.lean = nn.Buffer(torch.zeros_like(self.shares), persistent=bool(config.survey))
        hinted = bool(config.hints) and len(self.shares) <= MOST_CLASSES
        self.hints = nn.Buffer(torch.zeros(len(data.pool) * hinted, len(self.shares)), persistent=hinted)
        others = np.flatnonzero(~np.isin(data.pool, data.labelled))
        self.places = np.arange(len(data.pool)) if config.labelled_in_pool or not len(others) else others
        self.pool = data.pool[self.places]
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
        leaning, early = self.shares * self.lean.exp(), fading(step.progress)
        lean = (self.lean * early if self.config.fading_lean else self.lean).expand(len(indices), -1)
        if len(self.hints):
            lean = lean + self.config.hints * early * self.hints[send(self.places[indices], device)]
        rng = generator(self.config.seed, "augment", step.number)
        return Batch(
            send(self.data.store.labels[rows], device),
            leaning * (self.shares.sum() / leaning.sum()),
            lean,
            send(self.numbers[indices], device),
            step.progress,
            step.averaged,
            rng,
            self.inputs.views(rows, rng, device),
            self.inputs.views(self.pool[indices], rng, device),
            self.config.strong_labelled,
        )

    def loss(self, step: Step) -> dict[str, Tensor]:
        batch = self.batch(step)
        with single_view():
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
        return self.score(model, self.data.val) if len(self.data.val) else {}

    def score(self, model: FlatModel, rows: np.ndarray) -> dict[str, float]:
        """In percent, the accuracy and that of the worst class. Several networks are scored apart, and averaged."""
        labels = self.data.store.labels[rows]
        correct = 100 * (self.inputs.guesses(model, rows).cpu().numpy() == labels).mean(0)
        counts = np.bincount(labels)
        worst = (np.bincount(labels, correct)[counts > 0] / counts[counts > 0]).min()
        return {"accuracy": float(correct.mean()), "worst_class": float(worst)}


def ramp(progress: float, length: float) -> float:
    return math.exp(-5 * (1 - progress / length) ** 2) if progress < length else 1.0
