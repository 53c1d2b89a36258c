"""What the two training commands share."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from jsonargparse import ArgumentParser

from tpn.cli.command import make_parser, report
from tpn.cli.process import computing, stop_on_signal
from tpn.recipes import Settings, shipped_recipes

SEEDS = 3


@dataclass(frozen=True)
class RunFlags:
    """The flags that are not part of a run's config."""

    recipe: str | None
    out: Path | None
    resume: bool
    device: str | None
    json: bool
    compare: list[str]
    seeds: int | None
    """None for a single run."""

    def recipe_or_saved(self, track: str) -> str | None:
        """With no `--config`, a resumed run keeps its own. Refuses an `--out` that cannot take the run."""
        from tpn.runner.folder import check_out, earlier_recipe

        saved = check_out(self.out, self.resume)
        if self.resume and not saved:
            logging.getLogger(__name__).info("There is no run in %s yet, so this starts one.", self.out)
        if saved and self.recipe in shipped_recipes(track) and earlier_recipe(self.out):  # They have changed since.
            return saved
        return self.recipe or saved


def training_parser(name: str, config: type, plugins: str, arguments: Sequence[str] | None) -> ArgumentParser:
    parser = make_parser(name, config, arguments, skip={"format", "phases", "tensorboard"})
    parser.add_argument(
        "--tensorboard", type=bool, nargs="?", const=True, help="Log to TensorBoard too, in the run's folder."
    )
    parser.description = (
        "A recipe, chosen for the data or by --config, overrides the defaults below; flags override it."
    )
    parser.add_argument("--config", help="A recipe's name, such as paper, or a YAML file. By default one for the data.")
    parser.add_argument("--out", help="The run's folder. By default a new one under runs/.")
    parser.add_argument(
        "--resume", action="store_true", help="Continue the run in --out, or start it if there is none."
    )
    parser.add_argument(
        "--compare", nargs="+", help=f"What to run side by side: {plugins}, a setting's values (steps=10,20) or a file."
    )
    parser.add_argument("--seeds", type=int, help=f"Repeat over seeds, counting from --seed. With --compare, {SEEDS}.")
    return parser


def take_run_flags(flags: Settings) -> RunFlags:
    """Remove them from `flags`, which leaves the overrides of the recipe."""
    recipe, out, resume, device, json = (
        flags.pop(name, None) for name in ("config", "out", "resume", "device", "json")
    )
    compare = flags.pop("compare", [])
    seeds = flags.pop("seeds", SEEDS if compare else None)
    return RunFlags(recipe, Path(out).expanduser() if out else None, bool(resume), device, bool(json), compare, seeds)


@contextmanager
def training() -> Iterator[threading.Event]:
    """Set the process up for training. The event says that the user wants it to stop."""
    with computing(), stop_on_signal() as stop:
        yield stop


def report_stop(run: RunFlags, figures: Settings, folder: Path) -> NoReturn:
    report(run.json, figures, f"Stopped and saved. To go on, run the same command with --resume --out {folder}")
    raise SystemExit(130)


def compare_and_report(track: ModuleType, run: RunFlags, overrides: Settings) -> None:
    """Run the comparison that the flags ask for, by a track's `compare` module."""
    variants = track.plan_comparison(run.compare, run.seeds, run.recipe, overrides, run.out if run.resume else None)
    with training() as stop:
        done = track.compare(variants, run.out, run.resume, run.device, stop)
    figures: Settings = {"run": done.folder, "finished": done.finished}
    if not done.finished:
        report_stop(run, figures, done.folder)
    figures["variants"] = {
        row.title: {
            done.measure: row.test.value,
            "deviation": row.test.spread,
            {"error": "errors", "accuracy": "accuracies"}[done.measure]: [trial.test for trial in row.trials],
            "validation": None if math.isnan(row.validation.value) else row.validation.value,
            "seconds": None if math.isnan(row.seconds) else row.seconds,
            "protocol": row.protocol,
            "network": row.trials[0].network,
            "steps": row.trials[0].outcome.step,
        }
        for row in done.rows
    }
    report(run.json, figures, f"{done.table}\n\nThe runs, tables and figures are in {done.folder}.")
