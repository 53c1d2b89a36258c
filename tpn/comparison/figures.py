"""The figures of a comparison."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from tpn.comparison.results import Comparison, Trial
from tpn.report.figures import colour, panels
from tpn.runner.log import series

CURVES = {
    "loss": "Training loss",
    "accuracy": "Training accuracy, %",
    "val_accuracy": "Validation accuracy, %",
    "used": "Pseudo-labels used, %",
}


def draw_sweep(comparison: Comparison, setting: str, path: Path) -> None:
    """Plot the validation figure, which is the one to choose by, and the test figure against the setting."""
    rows = sorted(comparison.rows, key=lambda row: row.settings[setting])
    values = [row.settings[setting] for row in rows]
    with panels(path, rows=1, columns=2) as both:
        for axes, split in zip(both, ("validation", "test"), strict=True):
            each = np.array([[getattr(trial, split) for trial in row.trials] for row in rows])
            smallest = min(abs(value) for value in values if value)
            if values[-1] >= 20 * smallest:
                axes.set_xscale("symlog", linthresh=smallest)  # which has room for zero
                axes.minorticks_off()
            axes.plot(values, each.mean(1), "o-", color=colour(0, 1), label="mean")
            axes.plot(np.repeat(values, each.shape[1]), each.ravel(), ".", color="grey", zorder=1, label="each seed")
            axes.set_xticks(values, [f"{value:g}" for value in values])
            axes.set(xlabel=setting, title=f"{split.capitalize()} {comparison.measure}, %")
        both[1].legend(frameon=False)


def draw_curves(comparison: Comparison, path: Path) -> None:
    """Lines are means over the seeds, and bands their range."""
    results = {row.title: row.trials for row in comparison.rows}
    with panels(path, rows=2, columns=2) as (loss, accuracy, last_and_best, fourth):
        selects = any(_curves(runs, "used")[0] for runs in results.values())
        for place, runs in enumerate(results.values()):
            shade = colour(place, len(results))
            for axes, name in (loss, "loss"), (accuracy, "val_accuracy"), (fourth, "used" if selects else "accuracy"):
                steps, values = _curves(runs, name)
                axes.plot(steps, values.mean(0), ".-" if len(steps) < 20 else "-", color=shade)
                axes.fill_between(steps, values.min(0), values.max(0), color=shade, alpha=0.2, linewidth=0)
                axes.set(xlabel="step", title=CURVES[name])
            _mark_last_and_best(last_and_best, place, _curves(runs, "val_accuracy")[1], shade)
        titles = [title.replace("$", r"\$") for title in results]
        loss.figure.legend(loss.lines, titles, loc="outside upper center", ncols=min(len(titles), 6), frameon=False)
        last_and_best.set(yticks=range(len(titles)), yticklabels=titles, ylim=(len(titles) - 0.5, -0.5))
        last_and_best.locator_params(axis="x", nbins=5)
        last_and_best.set_title("Validation accuracy, %: last ● and best |")
        if not any(_curves(runs, "val_accuracy")[0] for runs in results.values()):
            for axes in accuracy, last_and_best:
                axes.text(0.5, 0.5, "No labels were left to validate on", ha="center", transform=axes.transAxes)


def _curves(runs: list[Trial], name: str) -> tuple[list[float], np.ndarray]:
    """The steps, and the values `[seeds, steps]`."""
    curves = [series(run.outcome.rows, name) for run in runs]
    return curves[0][0], np.array([values for _, values in curves])


def _mark_last_and_best(axes: Axes, place: int, accuracies: np.ndarray, shade: tuple[float, ...]) -> None:
    if accuracies.size:
        last, best = accuracies[:, -1].mean(), accuracies.max(1).mean()
        axes.plot([last, best], [place, place], "|-", markevery=[1], markersize=14, color=shade)
        axes.plot(last, place, "o", color=shade)
