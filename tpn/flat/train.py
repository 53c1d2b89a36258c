"""Training a classifier, and scoring it once on the test images."""

import logging
import threading
import time
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from episodes.files import digest
from episodes.seen import Seen
from tpn.encoders.encoder import Encoder
from tpn.encoders.source import EncoderSource
from tpn.flat.config import METHODS
from tpn.flat.method import Method, load_method
from tpn.flat.model import FlatModel
from tpn.flat.plan import FlatPlan, make_plan
from tpn.flat.survey import STEPS_FOR_A_CLASS, survey
from tpn.flat.task import FlatTask, score
from tpn.flat.trained import load_classifier, save_model
from tpn.plugins import code_fingerprint
from tpn.processes import from_main
from tpn.runner.device import chosen_precision, pick_device, seeded
from tpn.runner.folder import claim, saved_settings
from tpn.runner.loop import Outcome, Runner
from tpn.runner.task import Phase

log = logging.getLogger(__name__)

MOMENT_IMAGES = 2000


@dataclass(frozen=True)
class FlatResult:
    outcome: Outcome
    error: float | None = None
    """Of the final model on the test images, in percent. None if the run was stopped."""
    worst_class_error: float | None = None


def train(
    plan: FlatPlan,
    out: Path | None = None,
    resume: bool = False,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> FlatResult:
    """Train into `out`, or a new folder under `runs/`. Setting `stop` saves and returns early."""
    if (saved := from_main(lambda: saved_settings(out, resume))).get("format") == 1:
        plan = make_plan(None, asdict(plan.config) | {"format": 1})  # which splits the data as that run did
    chosen, method, data = pick_device(device), make_method(plan), plan.data
    mixed = from_main(lambda: chosen_precision(plan.config, saved, chosen))
    plan = replace(plan, config=replace(plan.config, options=method.options, mixed_precision=mixed))
    model = new_model(plan, method.networks)  # which may refuse, and so comes before the folder
    with claim(out, resume, f"{data.store.name}-{Path(plan.config.method).stem}", plan.config) as folder:
        log.info("Training on %s into %s: %d labels, %d images.", chosen, folder, len(data.labelled), len(data.pool))
        runner = make_runner(plan, method, folder, chosen, model)
        if (
            STEPS_FOR_A_CLASS * len(data.store.class_names) <= plan.config.survey < plan.config.steps
            and not runner.step
        ):
            _take_survey(plan, runner)
        outcome = runner.run(stop)
    if not outcome.finished:
        return FlatResult(outcome)
    scores = score(from_main(lambda: load_classifier(folder)[0]).to(chosen), data.store, data.test)
    return FlatResult(outcome, 100 - scores["accuracy"], 100 - scores["worst_class"])


def _take_survey(plan: FlatPlan, runner: Runner) -> None:
    began = time.monotonic()
    own: dict[str, Any] = {"method": "supervised", "options": {}, "average": 0, "tensorboard": False}
    brief = replace(plan, config=replace(plan.config, steps=plan.config.survey, survey=0, **own))
    with TemporaryDirectory() as scratch:
        lean = survey(throwaway := make_runner(brief, make_method(brief), Path(scratch), runner.device))
        if throwaway.record:
            throwaway.record.close()
    if lean.any():
        log.info("The classes seem to have other shares in the pool than among the labels, which it allows for.")
    runner.tasks[0].get_buffer("lean").copy_(lean)
    runner.seconds += time.monotonic() - began


def make_method(plan: FlatPlan) -> Method:
    with seeded(plan.config.seed, "method"):
        return load_method(plan.config.method, len(plan.data.store.class_names), plan.config.options)


def new_model(plan: FlatPlan, networks: int) -> FlatModel:
    config, store, extra = plan.config, plan.data.store, plan.data.extra
    source = EncoderSource(config.encoder_name, config.size, store.channels)
    hashes = np.concatenate([store.hashes, extra.hashes]) if extra else store.hashes
    seen = Seen(store.class_names if store.named else [], hashes[plan.data.pool])

    moments = _pixel_moments(plan) if config.network.standardise else {}

    def new_encoder() -> Encoder:
        encoder = source.build(width=config.network.width, **moments)
        encoder.learns_from(store, {"train": seen})
        return encoder.freeze(source.kind in ("timm", "model"))

    with seeded(config.seed, "weights"):
        return FlatModel(config.network, (new_encoder() for _ in range(networks)), len(store.class_names))


def _pixel_moments(plan: FlatPlan) -> dict[str, Any]:
    pixels = plan.data.store.take(plan.data.sample(MOMENT_IMAGES))
    return {"mean": float(pixels.mean()) / 255, "deviation": max(float(pixels.std()), 1) / 255}


def make_runner(
    plan: FlatPlan, method: Method, folder: Path, device: torch.device, model: FlatModel | None = None
) -> Runner:
    config, store, extra = plan.config, plan.data.store, plan.data.extra
    task = FlatTask(model or new_model(plan, method.networks), method, plan.data, config)
    phase = Phase(task, config.steps, config.optimiser, config.average)
    data = digest(store.fingerprint, extra and extra.fingerprint)
    code = code_fingerprint(config.encoder_name) | code_fingerprint(config.method, package=METHODS)
    return Runner([phase], config, folder, device, data, partial(save_model, config, store.class_names), code)
