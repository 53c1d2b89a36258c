"""The two ways to train a few-shot model: on episodes, and as a classifier of all the training classes."""

from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from episodes.augment.geometry import orient
from episodes.augment.views import augment
from episodes.config import Augment
from episodes.pixels import load_batch, send
from episodes.sampling.batches import BatchSampler
from episodes.sampling.sampler import Episodes, EpisodeSampler
from episodes.seeding import generator
from tpn.clusters import unit
from tpn.encoders.features import Features
from tpn.fewshot.config import PhaseConfig
from tpn.fewshot.model import FewShotModel
from tpn.fewshot.plan import FewShotPlan
from tpn.fewshot.scoring import embed, episode_accuracies, mean_and_interval, used_rows
from tpn.losses import cross_entropy
from tpn.nets.batch_layers import average_statistics
from tpn.nets.sharding import sharded
from tpn.nets.whitening import Whitening
from tpn.processes import my_share, take_mains, world
from tpn.runner.device import device_of, seeded
from tpn.runner.inference import over_images
from tpn.runner.task import Step, Task

SMOOTHING = 0.1  # of the classifier's labels
WHITENING_IMAGES = 6400


class FewShotTask(Task):
    """Validation always uses the same episodes."""

    model: FewShotModel
    keeps_best = True

    def __init__(self, model: FewShotModel, plan: FewShotPlan, phase: PhaseConfig) -> None:
        super().__init__()
        self.model, self.plan, self.phase = model, plan, phase
        self.rows = np.concatenate(plan.labelled)
        self.labels = np.arange(len(plan.labelled)).repeat([len(rows) for rows in plan.labelled])

    @cached_property
    def validation(self) -> Episodes:
        return self.plan.validation.draw(range(self.plan.config.validation_episodes))

    def view(self, rows: np.ndarray, rng: np.random.Generator, size: int = 0) -> Tensor:
        images = load_batch(self.plan.store, rows, device_of(self.model))
        return augment(images, self.phase.augment, bool(self.plan.config.mirror), rng, size)

    def settle(self, model: FewShotModel) -> None:  # type: ignore[override]
        if not isinstance(whitening := model.encoder.whitening, Whitening) or (
            self.phase.freeze_encoder and whitening.mean.any()
        ):
            return
        indices, device = generator(0, "whitening").permutation(len(self.rows))[:WHITENING_IMAGES], device_of(model)
        (pooled,) = over_images(
            lambda images: [model.encoder.pooled(images)], self.plan.store, self.rows[indices], device
        )
        with seeded(0, "whitening", device=device):
            whitening.fit(pooled, send(self.labels[indices], device))
        take_mains(whitening.buffers())  # Rounding alone can turn a direction round.

    def embed(self, model: FewShotModel, rows: np.ndarray) -> Features:
        return embed(model.encoder, self.plan.store, rows)

    def validate(self, model: FewShotModel) -> dict[str, float]:  # type: ignore[override]
        episodes = self.validation
        rows = used_rows(episodes)
        (accuracies,) = episode_accuracies([model.head], self.embed(model, rows), rows, episodes)
        return dict(zip(("accuracy", "ci95"), mean_and_interval(accuracies), strict=True))


class EpisodeTask(FewShotTask):
    """Each episode is a batch of its own to BatchNorm, and is never split among processes."""

    memory_settings = "`way`, `shot`, `query`, `episodes_per_step` or `size`"

    def __init__(self, model: FewShotModel, plan: FewShotPlan, phase: PhaseConfig, sampler: EpisodeSampler) -> None:
        super().__init__(model, plan, phase)
        self.sampler = sampler
        # A pretrained network is slow and its vectors are short, so while nothing changes them each is computed once.
        unchanging = phase.freeze_encoder and phase.augment == Augment() and phase.orientations == 1
        unchanging = unchanging and not model.encoder.architecture.extra_views
        self.remembers = bool(unchanging and model.encoder.pretraining and not plan.config.mirror)
        self.maps: dict[int, Tensor] = {}

    def embed(self, model: FewShotModel, rows: np.ndarray) -> Features:
        if not self.remembers:
            return super().embed(model, rows)
        for row in set(rows.tolist()) - self.maps.keys():  # One at a time, so that a resumed run gets the same bits.
            self.maps[row] = model.encoder.maps(load_batch(self.plan.store, np.array([row]), device_of(model)))
        return model.encoder.from_maps(torch.cat([self.maps[row] for row in rows.tolist()]))

    def loss(self, step: Step) -> dict[str, Tensor]:
        count = self.plan.config.episodes_per_step
        self.model.encoder.freeze(self.phase.freeze_encoder).train(self.training)
        each = [self._episode(step.number * count + place) for place in my_share(range(count))]
        average_statistics(self.model)
        return {name: torch.stack([own[name] for own in each]).sum() * (world.count / count) for name in each[0]}

    def _episode(self, number: int) -> dict[str, Tensor]:
        episode, way, head = self.sampler.draw(number), self.sampler.shape.way, self.model.head
        rows, rng = episode.rows[0], generator(self.sampler.seed, "augment", number)
        images = self.view(rows, rng)
        classes = np.hstack([episode.support_labels, episode.query_labels])[0]
        if self.phase.orientations > 1:
            turns = rng.integers(self.phase.orientations, size=way)
            # Turning an unlabelled image with its class would use its label, so then the whole episode turns as one.
            images = orient(images, turns[:1].repeat(len(rows)) if episode.unlabelled.size else turns[classes])
        counts = [part.shape[1] for part in (episode.support, episode.unlabelled, episode.queries)]
        features = self.embed(self.model, rows) if self.remembers else self.model(images)
        support, unlabelled, queries = features.take(torch.arange(len(rows), device=images.device)[None]).split(counts)
        labels = send(classes, images.device)
        one_hot = F.one_hot(labels[None, : counts[0]], way).to(support.vectors)
        if counts[1]:
            scores = head.alone(support, one_hot, unlabelled, queries)[0]
        else:
            scores = head.trained_scores(support, one_hot, queries)[0]
        labels = labels[-len(scores) :]
        correct = (scores.argmax(1) == labels)[-counts[2] :]
        return {"loss": cross_entropy(scores, labels).mean(), "accuracy": 100 * correct.float().mean()}


class ClassifierTask(FewShotTask):
    """A cosine classifier on the model's features, which is dropped afterwards."""

    memory_settings = "`size`, or the phase's batch in the config"

    def __init__(self, model: FewShotModel, plan: FewShotPlan, phase: PhaseConfig) -> None:
        super().__init__(model, plan, phase)
        self.seed = plan.config.seed
        self.batches = BatchSampler(np.arange(len(self.rows)), phase.batch, self.seed, "classifier batch")
        self.sizes = [min(plan.store.size, model.encoder.scaled_size(scale)) for scale in phase.scales]
        with torch.no_grad(), seeded(self.seed, "classifier"):
            dim = model.encoder.eval().pooled(load_batch(plan.store, self.rows[:1], device_of(model))).shape[1]
            self.classifier = nn.Linear(dim, len(plan.labelled), bias=False)

    def loss(self, step: Step) -> dict[str, Tensor]:
        indices, size = self.batches.draw(step.number), self.sizes[int(step.progress * len(self.sizes))]
        self.model.encoder.freeze(False).train(self.training)
        images = self.view(self.rows[indices], generator(self.seed, "augment", step.number), size)
        logits = self.phase.temperature * unit(sharded(self.model.encoder, images)) @ unit(self.classifier.weight).T
        labels = send(self.labels[indices], logits.device)
        accuracy = 100 * (logits.argmax(1) == labels).float().mean()
        return {"loss": cross_entropy(logits, labels, SMOOTHING).mean(), "accuracy": accuracy}
