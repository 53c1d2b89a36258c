"""Training a classifier, and scoring it once on the test images."""

import logging
import threading
import time
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import torch

from episodes.files import digest
from tpn.encoders.config import kind_of
from tpn.flat.config import METHODS
from tpn.flat.hints import graph_hints
from tpn.flat.method import Method, load_method
from tpn.flat.model import FlatModel
from tpn.flat.networks import Setup, set_up
from tpn.flat.plan import FlatPlan, make_plan
from tpn.flat.survey import STEPS_FOR_A_CLASS, survey
from tpn.flat.task import FlatTask
from tpn.plugins import code_fingerprint
from tpn.processes import anyone, from_main
from tpn.recipes import Settings
from tpn.runner.device import chosen_precision, pick_device, precision, seeded
from tpn.runner.folder import claim, new_folder, saved_settings
from tpn.runner.loop import Outcome, Runner
from tpn.runner.task import Phase

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FlatResult:
    outcome: Outcome
    error: float | None = None
    """Of the final model on the test images, in percent. None if the run was stopped."""
    worst_class_error: float | None = None
    pretraining: str = ""
    """The name of the outside weights or of the earlier run that the encoder has or started from, if any."""

    @property
    def origin(self) -> str:
        """Say what the encoder knew before the run, if anything."""
        earlier = kind_of(self.pretraining) == "model"
        return ("trained in an earlier run" if earlier else "pretrained on outside data") if self.pretraining else ""


def train(
    plan: FlatPlan,
    out: Path | None = None,
    resume: bool = False,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> FlatResult:
    """Train into `out`, or a new folder under `runs/`. Setting `stop` saves and returns early."""
    if (saved := from_main(lambda: saved_settings(out, resume))).get("format") == 1:
        plan = make_plan(plan.recipe, asdict(plan.config) | {"format": 1})  # which splits the data as that run did
    chosen, method, data = pick_device(device), make_method(plan), plan.data
    mixed = from_main(lambda: chosen_precision(plan.config, saved, chosen))
    plan = replace(plan, config=replace(plan.config, options=_recorded_options(method, saved), mixed_precision=mixed))
    name = f"{data.store.name}-{Path(plan.config.method).stem}"
    try:  # This may refuse, and so comes before the folder.
        setup = set_up(plan, method.networks, chosen, lambda *_: _check(stop))
    except _Stopped:  # The cache keeps what was embedded.
        return FlatResult(Outcome(from_main(lambda: out or new_folder(name)), 0, False, {}, [], 0.0))
    with claim(out, resume, name, plan.config) as folder:
        log.info("Training on %s into %s: %d labels, %d images.", chosen, folder, len(data.labelled), len(data.pool))
        runner = make_runner(plan, method, folder, chosen, setup)
        task = runner.phases[0].task
        assert isinstance(task, FlatTask)
        if not runner.step:
            _look_at_pool(plan, runner, task)
        outcome = runner.run(stop)
    encoder = plan.config.encoder_name
    pretraining = setup.pretraining or (encoder if kind_of(encoder) == "model" else "")
    if not outcome.finished:
        return FlatResult(outcome, pretraining=pretraining)
    with precision(mixed and bool(setup.pretraining)):  # as `tpn.load` runs it
        scores = task.score(cast(FlatModel, runner.averaged or task.model).eval(), data.test)
    return FlatResult(outcome, 100 - scores["accuracy"], 100 - scores["worst_class"], pretraining)


def _recorded_options(method: Method, saved: Settings) -> Settings:
    """A run that began before its method gained an option goes on with that option's default."""
    earlier: Settings = saved.get("options") or {}
    defaults = {field.name: field.default for field in fields(method)[1:]}
    return earlier if saved and defaults | earlier == method.options else method.options


class _Stopped(Exception):
    pass


def _check(stop: threading.Event | None) -> None:
    if stop and anyone(stop.is_set()):
        raise _Stopped


def _look_at_pool(plan: FlatPlan, runner: Runner, task: FlatTask) -> None:
    """Fill in what the task knows before its first step. The checkpoint then keeps it."""
    began = time.monotonic()
    if STEPS_FOR_A_CLASS * len(task.shares) <= plan.config.survey < plan.config.steps:
        task.lean.copy_(_surveyed(plan, runner.device))
    if len(task.hints):
        task.hints.copy_(from_main(lambda: graph_hints(plan.data)))
    elif plan.config.hints:
        log.info("There are too many classes for `hints`, so this run has none.")
    runner.seconds += time.monotonic() - began


def _surveyed(plan: FlatPlan, device: torch.device) -> torch.Tensor:
    own: dict[str, Any] = {"method": "supervised", "options": {}, "average": 0, "tensorboard": False}
    brief = replace(plan, config=replace(plan.config, steps=plan.config.survey, survey=0, hints=0, **own))
    with TemporaryDirectory() as scratch:
        lean = survey(throwaway := make_runner(brief, make_method(brief), Path(scratch), device))
        if throwaway.record:
            throwaway.record.close()
    if lean.any():
        log.info("The classes seem to have other shares in the pool than among the labels, which it allows for.")
    return lean


def make_method(plan: FlatPlan) -> Method:
    with seeded(plan.config.seed, "method"):
        return load_method(plan.config.method, len(plan.data.store.class_names), plan.config.options)


def make_runner(
    plan: FlatPlan, method: Method, folder: Path, device: torch.device, setup: Setup | None = None
) -> Runner:
    config, store, extra = plan.config, plan.data.store, plan.data.extra
    setup = setup or set_up(plan, method.networks, device)
    task = FlatTask(setup.model, method, setup.inputs, plan.data, config)
    phase = Phase(task, config.steps, config.optimiser, config.average)
    data = digest(store.fingerprint, extra and extra.fingerprint, *setup.fingerprints)
    code = code_fingerprint(config.encoder_name) | code_fingerprint(config.method, package=METHODS)
    return Runner([phase], config, folder, device, data, setup.save, code)
