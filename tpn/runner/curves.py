"""The picture of a run's loss and accuracy."""

import gc
from pathlib import Path

from tpn.report.figures import panels
from tpn.runner.log import LogRow, series


def draw_curves(rows: list[LogRow], path: Path) -> None:
    with panels(path, rows=1, columns=2) as (loss, accuracy):
        loss.plot(*series(rows, "loss"))
        loss.set(xlabel="step", title="Training loss")
        accuracy.plot(*series(rows, "accuracy"), label="training")
        accuracy.plot(*series(rows, "val_accuracy"), "o-", markersize=4, label="validation")
        accuracy.set(xlabel="step", title="Accuracy, %")
        accuracy.legend(frameon=False)
    gc.collect()  # a figure is megabytes in reference cycles, and a long run draws one every minute
