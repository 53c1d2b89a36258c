"""The table and the figure of a comparison."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from tpn.flat.train import FlatResult
from tpn.report.figures import panels
from tpn.report.markdown import markdown_table
from tpn.runner.log import series

CURVES = {"loss": "Training loss", "val_accuracy": "Validation accuracy, %", "used": "Pseudo-labels used, %"}
NO_VALIDATION, NO_SELECTION = "No labels were left to validate on", "None of these selects pseudo-labels"


def mean_and_deviation(values: list[float | None]) -> tuple[float, float | None]:
    """The sample deviation, which one value does not have."""
    numbers = np.array(values, float)
    return float(numbers.mean()), float(numbers.std(ddof=1)) if len(numbers) > 1 else None


def table(results: dict[str, list[FlatResult]]) -> str:
    rows = []
    for title, runs in results.items():
        mean, deviation = mean_and_deviation([run.error for run in runs])
        error = f"{mean:.2f}" if deviation is None else f"{mean:.2f} ± {deviation:.2f}"
        each, worst = ", ".join(f"{run.error:.2f}" for run in runs), max(run.worst_class_error or 0 for run in runs)
        rows.append([title, error, each, f"{worst:.1f}"])
    return markdown_table(["", "Test error, %", "By seed", "Worst class of any seed, %"], rows)


def draw_comparison(results: dict[str, list[FlatResult]], path: Path) -> None:
    """Lines are means over the seeds, and bands their range."""
    palette = matplotlib.colormaps["tab10" if len(results) <= 10 else "tab20"]
    with panels(path, rows=2, columns=2) as (loss, accuracy, last_and_best, used):
        for place, runs in enumerate(results.values()):
            colour = palette(place % palette.N)
            for axes, name in zip((loss, accuracy, used), CURVES, strict=True):
                steps, values = _curves(runs, name)
                axes.plot(steps, values.mean(0), color=colour)
                axes.fill_between(steps, values.min(0), values.max(0), color=colour, alpha=0.2, linewidth=0)
                axes.set(xlabel="step", title=CURVES[name])
            _mark_last_and_best(last_and_best, place, _curves(runs, "val_accuracy")[1], colour)
        titles = [title.replace("$", r"\$") for title in results]
        loss.figure.legend(loss.lines, titles, loc="outside upper center", ncols=min(len(titles), 6), frameon=False)
        last_and_best.set(yticks=range(len(titles)), yticklabels=titles, ylim=(len(titles) - 0.5, -0.5))
        last_and_best.set_title("Validation accuracy, %: last ● and best |")
        for axes, name, reason in (
            (accuracy, "val_accuracy", NO_VALIDATION),
            (last_and_best, "val_accuracy", NO_VALIDATION),
            (used, "used", NO_SELECTION),
        ):
            if not any(_curves(runs, name)[0] for runs in results.values()):
                axes.text(0.5, 0.5, reason, ha="center", transform=axes.transAxes)


def _curves(runs: list[FlatResult], name: str) -> tuple[list[float], np.ndarray]:
    """The steps, and the values `[seeds, steps]`."""
    curves = [series(run.outcome.rows, name) for run in runs]
    return curves[0][0], np.array([values for _, values in curves])


def _mark_last_and_best(axes: Axes, place: int, accuracies: np.ndarray, colour: tuple[float, ...]) -> None:
    if accuracies.size:
        last, best = accuracies[:, -1].mean(), accuracies.max(1).mean()
        axes.plot([last, best], [place, place], "|-", markevery=[1], markersize=14, color=colour)
        axes.plot(last, place, "o", color=colour)
