"""What labelling a collection gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from tpn.predict.audit import Estimate

Status = Literal["ok", "labelled", "unlike", "unreadable", "unlabelled", "none", "skipped"]
DOUBTFUL = 0.7  # the confidence below which a label is worth a look


class Prediction(NamedTuple):
    path: str
    label: str
    """Empty if the status is `unreadable`, `unlabelled` or `none`."""
    confidence: float
    """The chance that the label is right, if the image is of one of the classes."""
    runner_up: str
    status: Status
    """`labelled` is an example or a copy of one. `unlike` resembles no class, and its label is only the nearest.
    `unlabelled` is for want of two classes. `none` and `skipped` are a person's answers."""

    @property
    def is_doubtful(self) -> bool:
        return self.status in ("unlike", "skipped", "unlabelled") or (
            self.status == "ok" and self.confidence < DOUBTFUL
        )


class Suspect(NamedTuple):
    """A given label that is probably wrong."""

    path: str
    label: str
    likelier: str


@dataclass(frozen=True)
class Predictions:
    folder: Path
    classes: list[str]
    rows: list[Prediction]
    """One for each image of `folder`, in order of path."""
    suggested: list[str] = field(default_factory=list)
    """The paths of those most worth labelling next."""
    audit: list[str] = field(default_factory=list)
    """The paths of a random sample. Answers for all of it give the `estimate`."""
    estimate: Estimate | None = None
    suspects: list[Suspect] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    """Any reasons not to trust the labels, with what would help."""
