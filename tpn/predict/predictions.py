"""What labelling a collection gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple


class Prediction(NamedTuple):
    path: str
    label: str
    """Empty for an unreadable file."""
    confidence: float
    """The chance that the label is right, if the image is of one of the classes."""
    runner_up: str
    status: Literal["ok", "labelled", "unlike", "unreadable"]
    """`labelled` is an example or a copy of one. `unlike` resembles no class, and its label is only the nearest."""


@dataclass(frozen=True)
class Predictions:
    folder: Path
    classes: list[str]
    rows: list[Prediction]
    """One for each image of `folder`, in order of path."""
    suggested: list[str]
    """The paths of those most worth labelling next."""
