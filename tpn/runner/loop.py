"""The training loop."""

import copy
import logging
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
from tpn.processes import anyone, average, check_same, from_main, world
from tpn.runner.average import update_average
from tpn.runner.checkpoint import read_checkpoint
from tpn.runner.config import RunConfig
from tpn.runner.device import precision, seeded
from tpn.runner.faults import naming_disk, naming_memory
from tpn.runner.log import Metrics, Row
from tpn.runner.optim import ScheduledOptimiser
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
    kept: Row
    """The log's row for the model that was kept. Empty before the first validation."""
    rows: list[Row]


class Runner:
    """Trains `phases`, which share one model, in `folder`, from its checkpoint if it has one.

    `save_model(model, path)` writes the model that is kept. `data` is the fingerprint of what the run trains on.
    Every process holds the same state after each step.
    """

    def __init__(
        self,
        phases: list[Phase],
        config: RunConfig,
        folder: Path,
        device: torch.device,
        data: str,
        save_model: SaveModel,
    ) -> None:
        self.phases, self.config, self.folder, self.device, self.data = phases, config, folder, device, data
        check_same(digest(data, config))
        self.tasks = nn.ModuleList(phase.task for phase in phases).to(device)
        self.optimisers = [ScheduledOptimiser(phase.task, phase.optimiser) for phase in phases]
        self.averaged = (
            copy.deepcopy(phases[0].task.model).requires_grad_(False) if any(p.average for p in phases) else None
        )
        self.metrics, self.step = Metrics(), 0
        self.kept: Row = {}
        if state := from_main(lambda: read_checkpoint(folder)):
            self._restore(state)
            log.info("Resuming at step %d of %d in %s.", self.step, config.steps, folder)
        self.record = Record(folder, save_model, self.metrics.rows, config.tensorboard) if world.is_main else None

    def run(self, stop: threading.Event | None = None) -> Outcome:
        """Train to the end, or save and return early once `stop` is set in any process."""
        try:
            with naming_disk(self.folder):
                self._train(stop or threading.Event())
                self._checkpoint(with_curves=True)
                if self.record and self.step and not self.kept:  # stopped before any validation
                    self.record.model(self.phases[0].task.model)
        finally:
            if self.record:
                self.record.close()
        return Outcome(self.folder, self.step, self.step == self.config.steps, self.kept, self.metrics.rows)

    def _train(self, stop: threading.Event) -> None:
        steps, saved_at = self.config.steps, time.monotonic()
        pace: dict[str, Any] = {"mininterval": 0.2 if sys.stderr.isatty() else 20, "smoothing": 0.05}
        with tqdm(total=steps, initial=self.step, unit="step", disable=not world.is_main, **pace) as bar:
            while self.step < steps and not anyone(stop.is_set()):
                phase, phase_ended = self.train_step()
                validating = phase_ended or self.step % self.config.validate_every == 0
                if validating or self.step % min(LONGEST_ROW, -(-steps // ROWS)) == 0:
                    row = self._log(phase, validating)
                    bar.set_postfix(loss=row["loss"], val=self.kept.get("val_accuracy", "-"), refresh=False)
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._checkpoint(with_curves=True)
                    saved_at = time.monotonic()
                elif validating:
                    self._checkpoint()
                bar.update()

    def train_step(self) -> tuple[Phase, bool]:
        """One optimiser step. Returns its phase, and whether it was that phase's last."""
        index, done = 0, self.step
        while done >= self.phases[index].steps:
            index, done = index + 1, done - self.phases[index].steps
        phase = self.phases[index]
        self.metrics.add(self.gradients(phase, done))
        self.optimisers[index].step(done, phase.steps)
        if self.averaged is not None:
            update_average(self.averaged, phase.task.model, phase.average, done)
        self.step += 1
        return phase, done + 1 == phase.steps

    def gradients(self, phase: Phase, done: int) -> dict[str, torch.Tensor]:
        """Fill them in, as the mean over the processes. Returns the figures to log."""
        task, step = phase.task.train(), Step(self.step, done / phase.steps, self.averaged if phase.average else None)
        with naming_memory(task.memory_settings):
            with seeded(self.config.seed, "dropout", self.step, self.device), precision(self.config, self.device):
                figures = task.loss(step)
            figures["loss"].backward()
        figures = {name: value.detach() for name, value in figures.items()}
        if world.count > 1:
            gradients = [weight.grad for weight in task.parameters() if weight.grad is not None]
            average([*gradients, *figures.values(), *(state for state in task.buffers() if state.is_floating_point())])
        return figures

    def _log(self, phase: Phase, validating: bool) -> Row:
        self._check_finite()
        model = phase.task.model if self.averaged is None else self.averaged
        with torch.no_grad(), naming_memory(phase.task.memory_settings):
            row = self.metrics.end_row(self.step, phase.task.validate(model.eval()) if validating else {})
        if self.record:
            self.record.row(row)
        if validating and (
            not (self.kept and phase.task.keeps_best) or row["val_accuracy"] >= self.kept["val_accuracy"]
        ):
            self.kept = row
            if self.record:
                self.record.model(model)
        return row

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
            "step": self.step,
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
            raise InputError(f"The data has changed since {self.folder} began; put it back, or choose another --out.")
        self.step, self.kept = state["step"], state["kept"]
        self.tasks.load_state_dict(state["tasks"])
        if self.averaged is not None:
            self.averaged.load_state_dict(state["averaged"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.metrics.load_state_dict(state["metrics"])
