"""The picture of a run's loss and accuracy."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from episodes.files import replacing
from tpn.runner.log import Row, series


def draw_curves(rows: list[Row], path: Path) -> None:
    with panels(path, rows=1, columns=2) as (loss, accuracy):
        loss.plot(*series(rows, "loss"))
        loss.set(xlabel="step", title="Training loss")
        accuracy.plot(*series(rows, "accuracy"), label="training")
        accuracy.plot(*series(rows, "val_accuracy"), "o-", markersize=4, label="validation")
        accuracy.set(xlabel="step", title="Accuracy, %")
        accuracy.legend(frameon=False)
    gc.collect()  # a figure is megabytes in reference cycles, and a long run draws one every minute


@contextmanager
def panels(path: Path, rows: int, columns: int) -> Iterator[list[Axes]]:
    """Axes to draw on, row by row, which are then saved to `path`."""
    figure = Figure(figsize=(5 * columns, 3.5 * rows), layout="constrained")
    figure.subplots(rows, columns)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    yield figure.axes
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)
