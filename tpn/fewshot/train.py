"""Training a few-shot model."""

import logging
import threading
from dataclasses import replace
from pathlib import Path

import torch

from tpn.fewshot.plan import Plan
from tpn.fewshot.task import ClassifierTask, EpisodeTask
from tpn.fewshot.trained import Trained, new_model
from tpn.plugins import code_fingerprint
from tpn.processes import world
from tpn.runner.device import pick_device
from tpn.runner.folder import claim
from tpn.runner.loop import Outcome, Runner
from tpn.runner.task import Phase, divide

log = logging.getLogger(__name__)


def train(
    plan: Plan,
    out: Path | None = None,
    resume: bool = False,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Outcome:
    """Train into `out`, or a new folder under `runs/`. Setting `stop` saves and returns early."""
    chosen = pick_device(device)
    plan = replace(plan, config=replace(plan.config, episodes_per_step=max(plan.config.episodes_per_step, world.count)))
    with claim(out, resume, plan.store.name, plan.config) as folder:
        log.info("Training on %s into %s.", chosen, folder)
        return make_runner(plan, folder, chosen).run(stop)


def make_runner(plan: Plan, folder: Path, device: torch.device) -> Runner:
    config, store = plan.config, plan.store
    model = new_model(store.channels, config)
    lengths = divide(config.steps, [phase.share for phase in config.phases])
    phases = []
    for place, (phase, steps) in enumerate(zip(config.phases, lengths, strict=True)):
        sampler = plan.samplers.get(place)
        task = EpisodeTask(model, plan, phase, sampler) if sampler else ClassifierTask(model, plan, phase)
        phases.append(Phase(task, steps, phase.optimiser))
    trained = Trained(model, config, store.channels, plan.fingerprint, plan.seen, store.levels)
    return Runner(
        phases,
        config,
        folder,
        device,
        plan.fingerprint,
        lambda kept, path: replace(trained, model=kept).save(path),
        code_fingerprint(model.head),
    )
