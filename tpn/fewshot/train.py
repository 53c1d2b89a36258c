"""Training a few-shot model."""

import logging
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from episodes.errors import InputError
from episodes.pixels import load_batch
from episodes.seeding import generator
from tpn.encoders.config import Sigma
from tpn.encoders.source import EncoderSource
from tpn.fewshot.config import HEADS
from tpn.fewshot.model import FewShotModel, own_head
from tpn.fewshot.plan import FewShotPlan
from tpn.fewshot.task import ClassifierTask, EpisodeTask
from tpn.fewshot.trained import Trained
from tpn.nets.zca import FITTED_IMAGES, fit_zca
from tpn.plugins import code_fingerprint, split_options
from tpn.processes import from_main, world
from tpn.runner.device import chosen_precision, pick_device, seeded
from tpn.runner.folder import claim, saved_settings
from tpn.runner.loop import Outcome, Runner
from tpn.runner.task import Phase, divide

log = logging.getLogger(__name__)


def train(
    plan: FewShotPlan,
    out: Path | None = None,
    resume: bool = False,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Outcome:
    """Train into `out`, or a new folder under `runs/`. Setting `stop` saves and returns early."""
    chosen = pick_device(device)
    mixed = from_main(lambda: chosen_precision(plan.config, saved_settings(out, resume), chosen))
    episodes = max(plan.config.episodes_per_step, world.count)
    plan = replace(plan, config=replace(plan.config, episodes_per_step=episodes, mixed_precision=mixed))
    model = new_model(plan)  # which may refuse, and so comes before the folder
    with claim(out, resume, plan.store.name, plan.config) as folder:
        log.info("Training on %s into %s.", chosen, folder)
        return make_runner(plan, folder, chosen, model).run(stop)


def make_runner(plan: FewShotPlan, folder: Path, device: torch.device, model: FewShotModel | None = None) -> Runner:
    config, model = plan.config, model or new_model(plan)
    phases = []
    for index, (phase, steps) in enumerate(
        zip(config.phases, divide(config.steps, [each.share for each in config.phases]), strict=True)
    ):
        sampler = plan.samplers.get(index)
        task = EpisodeTask(model, plan, phase, sampler) if sampler else ClassifierTask(model, plan, phase)
        phases.append(Phase(task, steps, phase.optimiser))
    code = code_fingerprint(config.model.encoder) | code_fingerprint(split_options(config.model.head)[0], package=HEADS)
    return Runner(
        phases,
        config,
        folder,
        device,
        plan.fingerprint,
        lambda kept, path: Trained(kept, config, plan.fingerprint).save(path),
        code,
    )


def new_model(plan: FewShotPlan) -> FewShotModel:
    config, source = plan.config.model, EncoderSource(plan.config.model.encoder, plan.config.size, plan.store.channels)
    with seeded(plan.config.seed, "head"):
        head = own_head(config)
    with seeded(plan.config.seed, "weights"):
        is_bounded = config.bounded_sigma or config.pooling != "flat"
        sigma: Sigma = ("bounded" if is_bounded else "free") if head.learns_sigma else None
        encoder = source.build(config.pooling, sigma, **_input_options(plan))
        head.prepare(encoder.dim)
    is_frozen = all(phase.freeze_encoder for phase in plan.config.phases)
    if plan.config.extra_views or not is_frozen:
        encoder.add_views(plan.config.extra_views, bool(plan.config.mirror))
    if is_frozen and not (head.learns_sigma or list(head.parameters())):
        raise InputError(
            f"The encoder is frozen and {config.head} has no weights, so there is nothing to train; just evaluate it."
        )
    encoder.learns_from(plan.store, plan.seen)
    return FewShotModel(encoder, head)


def _input_options(plan: FewShotPlan) -> dict[str, Any]:
    if not plan.config.zca:
        return {}
    rows = generator(0, "sample").permutation(np.concatenate(plan.labelled))[:FITTED_IMAGES]
    return {"zca": fit_zca(load_batch(plan.store, rows, torch.device("cpu")))}
