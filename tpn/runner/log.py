"""The rows of `metrics.jsonl`: one for each stretch of steps, with the mean of what the task reported."""

from typing import Any

import torch
from torch import Tensor

LogRow = dict[str, float]


class Metrics:
    def __init__(self) -> None:
        self.rows: list[LogRow] = []
        self.sums: dict[str, Tensor] = {}  # on the device, so that a step never waits for the host
        self.count = 0

    def add(self, figures: dict[str, Tensor]) -> None:
        self.sums = {name: value.detach() + self.sums.get(name, 0) for name, value in figures.items()}
        self.count += 1

    def is_finite(self) -> bool:
        return bool(torch.isfinite(self.sums.get("loss", torch.zeros(()))))

    def end_row(self, step: int, validation: LogRow) -> LogRow:
        means = {name: float(total) / self.count for name, total in self.sums.items()}
        self.rows.append({"step": step} | means | {f"val_{name}": value for name, value in validation.items()})
        self.sums, self.count = {}, 0
        return self.rows[-1]

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "sums": self.sums, "count": self.count}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows, self.sums, self.count = state["rows"], state["sums"], state["count"]


def series(rows: list[LogRow], name: str) -> tuple[list[float], list[float]]:
    """The steps at which `name` was logged, and its values."""
    return [row["step"] for row in rows if name in row], [row[name] for row in rows if name in row]
