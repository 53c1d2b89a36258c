"""Everything that a run writes as it goes. Only the main process has a record."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from episodes.files import replacing
from tpn.runner.checkpoint import write_checkpoint
from tpn.runner.curves import draw_curves
from tpn.runner.folder import CURVES, METRICS, MODEL, TENSORBOARD
from tpn.runner.log import LogRow

SaveModel = Callable[[Any, Path], None]


class Record:
    def __init__(self, folder: Path, save_model: SaveModel, rows: list[LogRow], tensorboard: bool) -> None:
        """Begins with the checkpoint's `rows`, which drops any that an earlier process wrote after it."""
        self.folder, self.save_model = folder, save_model
        with replacing(folder / METRICS) as partial:
            partial.write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.board = _open_board(folder / TENSORBOARD) if tensorboard else None
        for row in rows:
            self._show(row)

    def row(self, row: LogRow) -> None:
        with (self.folder / METRICS).open("a") as file:
            file.write(json.dumps(row) + "\n")
        self._show(row)

    def model(self, model: Any) -> None:
        self.save_model(model, self.folder / MODEL)

    def checkpoint(self, state: dict[str, Any]) -> None:
        write_checkpoint(self.folder, state)

    def curves(self, rows: list[LogRow]) -> None:
        with suppress(PermissionError):  # Windows, while a viewer has the picture open
            draw_curves(rows, self.folder / CURVES)

    def close(self) -> None:
        if self.board:
            self.board.close()

    def _show(self, row: LogRow) -> None:
        if self.board:
            for name in row.keys() - {"step"}:
                self.board.add_scalar(name, row[name], row["step"])


def _open_board(folder: Path) -> Any:
    from torch.utils.tensorboard import SummaryWriter

    for events in folder.glob("events.out.*"):
        events.unlink()
    return SummaryWriter(str(folder), flush_secs=10)
