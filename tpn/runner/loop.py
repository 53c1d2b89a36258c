"""The training loop."""

import copy
import logging
import math
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from episodes.errors import InputError
from episodes.files import digest
from tpn.plugins import first_edited
from tpn.processes import anyone, average, check_same, from_main, take_mains, world
from tpn.products import fast_products
from tpn.runner.checkpoint import read_checkpoint
from tpn.runner.config import RunConfig
from tpn.runner.device import precision, seeded
from tpn.runner.faults import naming_disk, naming_memory
from tpn.runner.log import LogRow, Metrics
from tpn.runner.optim import ScheduledOptimiser, update_average
from tpn.runner.record import Record, SaveModel
from tpn.runner.task import Phase, Step

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60
ROWS, LONGEST_ROW = 100, 50  # a short run logs about ROWS rows, a long one a row every LONGEST_ROW steps


@dataclass(frozen=True)
class Outcome:
    folder: Path
    step: int
    finished: bool
    kept: LogRow
    """The log's row for the model that was kept. Empty before the first validation."""
    rows: list[LogRow]
    seconds: float
    """The time of training and validation, over all the run's starts. NaN for a run of format 1."""


class Runner:
    """Trains `phases`, which share one model, in `folder`, from its checkpoint if it has one.

    `save_model(model, path)` writes the model that is kept. `data` is the fingerprint of what the run trains on,
    and `code` has those of its plugins. Every process holds the same state after each step.
    """

    def __init__(
        self,
        phases: list[Phase],
        config: RunConfig,
        folder: Path,
        device: torch.device,
        data: str,
        save_model: SaveModel,
        code: dict[str, str] | None = None,
    ) -> None:
        self.phases, self.config, self.folder, self.device, self.data = phases, config, folder, device, data
        self.code = code or {}
        check_same(digest(data, config))
        self.tasks = nn.ModuleList(phase.task for phase in phases).to(device)
        take_mains(self.tasks.state_dict().values())  # A user's module was initialised with no common seed.
        self.optimisers = [ScheduledOptimiser(phase.task, phase.optimiser) for phase in phases]
        self.averaged = (
            copy.deepcopy(phases[0].task.model).requires_grad_(False) if any(p.average for p in phases) else None
        )
        self.metrics, self.step, self.seconds = Metrics(), 0, 0.0
        self.kept: LogRow = {}
        state = from_main(lambda: read_checkpoint(folder))
        # A plugin that failed in its first step may be mended: nothing has been trained with it.
        if state and (state["step"] or state.get("code", {}) == self.code):
            self._restore(state)
            ending = ", which is finished" * (self.step == config.steps)
            log.info("Resuming at step %d of %d in %s%s.", self.step, config.steps, folder, ending)
        self.record = Record(folder, save_model, self.metrics.rows, config.tensorboard) if world.is_main else None

    def run(self, stop: threading.Event | None = None) -> Outcome:
        """Train to the end, or save and return early once `stop` is set in any process."""
        try:
            with naming_disk(self.folder):
                if not self.step:
                    self._checkpoint()
                self._train(stop or threading.Event())
                self._checkpoint(with_curves=True)
                if self.step and not self.kept:  # stopped before any validation
                    self._keep(self._settled(self._place(self.step - 1)[0]))
        finally:
            if self.record:
                self.record.close()
        finished = self.step == self.config.steps
        return Outcome(self.folder, self.step, finished, self.kept, self.metrics.rows, self.seconds)

    def _train(self, stop: threading.Event) -> None:
        steps, saved_at = self.config.steps, time.monotonic()
        began = saved_at - self.seconds
        pace: dict[str, Any] = {"mininterval": 0.2 if sys.stderr.isatty() else 20, "smoothing": 0.05}
        with tqdm(total=steps, initial=self.step, unit="step", disable=not world.is_main, **pace) as bar:
            while self.step < steps and not anyone(stop.is_set()):
                phase, _, done = self._place(self.step)
                self.train_step()
                validating = done + 1 == phase.steps or self.step % self.config.validate_every == 0
                if validating or self.step % min(LONGEST_ROW, -(-steps // ROWS)) == 0:
                    self._check_finite()
                    start = self.step - done - 1
                    row = self._validate(phase, start) if validating else self.metrics.end_row(self.step, {})
                    if self.record:
                        self.record.row(row)
                    bar.set_postfix(loss=row["loss"], val=self.kept.get("val_accuracy", "-"), refresh=False)
                self.seconds = time.monotonic() - began
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._checkpoint(with_curves=True)
                    saved_at = time.monotonic()
                elif validating:
                    self._checkpoint()
                bar.update()

    def train_step(self) -> None:
        phase, index, done = self._place(self.step)
        self.metrics.add(self.gradients(phase, done))
        with fast_products():
            self.optimisers[index].step(done, phase.steps)
        if self.averaged is not None:
            update_average(self.averaged, phase.task.model, phase.average, done)
        self.step += 1

    def gradients(self, phase: Phase, done: int) -> dict[str, torch.Tensor]:
        """Fill them in, as the mean over the processes. Returns the figures to log."""
        task, step = phase.task.train(), Step(self.step, done / phase.steps, self.averaged if phase.average else None)
        with naming_memory(task.memory_settings), precision(self.config.mixed_precision):
            with seeded(self.config.seed, "dropout", self.step, self.device):
                figures = task.loss(step)
            # A phase has nothing to train if the encoder is frozen and the head has no weights.
            if figures["loss"].requires_grad:
                figures["loss"].backward()
        figures = {name: value.detach() for name, value in figures.items()}
        average([*(weight.grad for weight in task.parameters() if weight.grad is not None), *figures.values()])
        return figures

    def _place(self, step: int) -> tuple[Phase, int, int]:
        """The phase that `step` is in, its index, and how many of its steps come before."""
        index = 0
        while step >= self.phases[index].steps:
            index, step = index + 1, step - self.phases[index].steps
        return self.phases[index], index, step

    def _validate(self, phase: Phase, phase_start: int) -> LogRow:
        model = self._settled(phase)
        with torch.no_grad(), naming_memory(phase.task.memory_settings), precision(self.config.mixed_precision):
            row = self.metrics.end_row(self.step, phase.task.validate(model))
        # An earlier phase's model does not compete: it lacks what this phase is there to train.
        has_rival = phase.task.keeps_best and self.kept.get("step", 0) > phase_start
        if not has_rival or row["val_accuracy"] >= self.kept["val_accuracy"]:
            self.kept = row
            self._keep(model)
        return row

    def _settled(self, phase: Phase) -> nn.Module:
        model = phase.task.model if self.averaged is None else self.averaged
        with precision(self.config.mixed_precision):
            phase.task.settle(model.eval())
        return model

    def _keep(self, model: nn.Module) -> None:
        if self.record:
            self.record.model(model)

    def _check_finite(self) -> None:
        weights = torch.nn.utils.get_total_norm([weight.detach() for weight in self.tasks.parameters()])
        if not (self.metrics.is_finite() and weights.isfinite()):
            raise InputError(
                f"The loss or the weights stopped being finite by step {self.step}, and {self.folder} keeps the "
                "last good state; start again with a lower lr."
            )

    def _checkpoint(self, with_curves: bool = False) -> None:
        if not self.record:
            return
        self._check_finite()
        state = {
            "data": self.data,
            "code": self.code,
            "step": self.step,
            "seconds": self.seconds,
            "kept": self.kept,
            "tasks": self.tasks.state_dict(),
            "averaged": None if self.averaged is None else self.averaged.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "metrics": self.metrics.state_dict(),
        }
        self.record.checkpoint(state)
        if with_curves:
            self.record.curves(self.metrics.rows)

    def _restore(self, state: dict[str, Any]) -> None:
        if state["data"] != self.data:
            raise InputError(f"The data has changed since {self.folder} began; put it back, or choose another `out`.")
        if edited := first_edited(state.get("code", {}), self.code):
            raise InputError(
                f"{edited} has been edited since {self.folder} began; undo that, remove that folder, "
                "or choose another `out`."
            )
        self.step, self.kept, self.seconds = state["step"], state["kept"], state.get("seconds", math.nan)
        for module, weights in ((self.tasks, state["tasks"]), (self.averaged, state["averaged"])):
            if module is not None:
                # Format 1 has the same tensors in the same order, under other names.
                names = module.state_dict() if state["format"] == 1 else weights
                module.load_state_dict(dict(zip(names, weights.values(), strict=True)))
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.metrics.load_state_dict(state["metrics"])
