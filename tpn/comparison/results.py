"""What a comparison found, and its table."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from episodes.errors import counted
from tpn.recipes import Settings, flatten
from tpn.report.tables import Cell, Number, Table
from tpn.runner.loop import Outcome

TABLE, CURVES_FIGURE, SWEEP_FIGURE = "comparison", "comparison.png", "sweep.png"
IN_THE_TITLE = {"method", "model.head"}


@dataclass(frozen=True)
class Trial:
    """One finished run. The figures are the comparison's measure, in percent."""

    outcome: Outcome
    task: str
    """What it was tested on, in words."""
    network: str
    test: float
    validation: float
    """NaN if no labels were left to validate on."""
    worst_class: float | None = None


@dataclass(frozen=True)
class VariantResult:
    title: str
    own: Settings
    """What the variant set for itself."""
    protocol: str
    settings: Settings
    trials: list[Trial]
    """One for each seed."""

    @property
    def untold(self) -> str:
        """Those of its own settings that the title does not spell out."""
        each = (f"{key}={value}" for key, value in flatten(self.own).items() if key not in IN_THE_TITLE)
        return ", ".join(text for text in each if text != self.title)

    @property
    def test(self) -> Number:
        return mean_and_deviation([trial.test for trial in self.trials])

    @property
    def validation(self) -> Number:
        return mean_and_deviation([trial.validation for trial in self.trials])

    @property
    def seconds(self) -> float:
        return float(np.mean([trial.outcome.seconds for trial in self.trials]))


@dataclass(frozen=True)
class Comparison:
    folder: Path
    rows: list[VariantResult]
    measure: str
    """`error` or `accuracy`."""
    finished: bool
    swept: str | None = None
    """The one setting that the variants differ in, if they are a sweep."""

    @property
    def table(self) -> Table:
        protocols, seeds = dict.fromkeys(row.protocol for row in self.rows), len(self.rows[0].trials)
        tasks = "; ".join(dict.fromkeys(row.trials[0].task for row in self.rows))
        caption = f"{tasks}, under the protocol {' or '.join(protocols)}, over {counted(seeds, 'seed')}."
        cells = [self._cells(row) for row in self.rows]
        caption += " ± is the deviation between seeds." * (seeds > 1)
        return Table(list(cells[0]), [list(each.values()) for each in cells], caption)

    def _cells(self, row: VariantResult) -> dict[str, Cell]:
        worst = [trial.worst_class for trial in row.trials if trial.worst_class is not None]
        has_own = any(each.untold for each in self.rows)
        return {
            "": row.title,
            f"Test {self.measure}, %": row.test,
            "By seed": ", ".join(f"{trial.test:.2f}" for trial in row.trials),
            **({"Worst class of any seed, %": Number(max(worst), form=".1f")} if worst else {}),
            f"Validation {self.measure}, %": row.validation,
            "Network": row.trials[0].network,
            "Steps": Number(row.trials[0].outcome.step, form="d"),
            "Seconds a run": Number(row.seconds, form=".0f"),
            **({"Its own settings": row.untold} if has_own else {}),
        }


def mean_and_deviation(values: list[float]) -> Number:
    """Return the mean with the sample deviation, which one value does not have."""
    return Number(float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None)
