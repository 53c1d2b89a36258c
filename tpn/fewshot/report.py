"""The result of an evaluation, with the table and the figure of heads compared on the same episodes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from episodes.config import EpisodeShape
from episodes.errors import InputError, counted
from tpn.fewshot.episode_file import NAME, EpisodeFile
from tpn.report.figures import colour, panels
from tpn.report.tables import Cell, Number, Table, write_csv

TABLE, FIGURE, ACCURACIES = "heads", "heads.png", "accuracies.csv"
SPREAD = 0.1  # of the axis, over which one shot's points are set apart


@dataclass(frozen=True)
class Score:
    """In percent. Each `ci95` is the half-width of a 95% interval."""

    head: str
    kind: str
    shot: int
    accuracy: float
    ci95: float
    gain: float
    """Over the first head of the first run, episode by episode."""
    gain_ci95: float
    run: str


@dataclass(frozen=True)
class Evaluation:
    """What `tpn.evaluate` returns. It prints as a sentence, or as a table if there are several scores."""

    accuracy: float
    """That of the first head at the first shot. In percent, like `ci95`, the half-width of its 95% interval."""
    ci95: float
    episodes: int
    shape: EpisodeShape
    classes: int
    """The count that the episodes were drawn from."""
    seen_classes: list[str]
    """Those that were left out, because the run trained or was validated on them."""
    data: str
    run: str
    scores: list[Score]
    """Those of every run and head at every shot."""
    pretraining: str
    """The outside weights that the encoder has or started from, if any."""
    seen_in_pretraining: bool
    """Whether those are known to have been trained on these classes. If not, they still may have been."""
    accuracies: np.ndarray = field(repr=False, compare=False)
    """`[scores, episodes]`, in percent."""
    drawn: EpisodeFile = field(repr=False, compare=False)

    def __str__(self) -> str:
        if len(self.scores) > 1:
            return str(self.table)
        interval = f" ± {self.ci95:.2f}" if self.episodes > 1 else ""
        return f"{self.accuracy:.2f}%{interval} over {self.description}{self.caveat and '.' + self.caveat}"

    def save(self, folder: str | Path) -> None:
        """Write the table in three formats, the figure, the episodes, and each one's accuracy."""
        (path := check_unused(folder)).mkdir(parents=True, exist_ok=True)
        self.table.save(path / TABLE)
        draw_shots(self._by_title(), self.description, path / FIGURE)
        self.drawn.write(path / NAME)
        header = ["episode", *(f"{self._title(score)}, {score.shot}-shot" for score in self.scores)]
        write_csv(
            path / ACCURACIES, [header, *([number, *row] for number, row in enumerate(self.accuracies.T.tolist()))]
        )

    @property
    def table(self) -> Table:
        groups = self._by_title()
        first, header = next(iter(groups)), ["Head", "Kind"]
        for score in groups[first]:
            header += [f"{score.shot}-shot, %", f"{score.shot}-shot gain"][: min(2, len(groups))]
        rows: list[list[Cell]] = []
        for title, scores in groups.items():
            rows.append([title, scores[0].kind])
            for score in scores:
                gain = "" if title == first else Number(score.gain, score.gain_ci95, "+.2f")
                rows[-1] += [Number(score.accuracy, score.ci95), gain][: min(2, len(groups))]
        gains = f" Gains are over {first}, episode by episode." * (len(groups) > 1)
        return Table(header, rows, f"{self.description}. ± is the 95% interval.{gains}{self.caveat}")

    def _title(self, score: Score) -> str:
        return f"{score.head} of {score.run}" if any(each.run != score.run for each in self.scores) else score.head

    def _by_title(self) -> dict[str, list[Score]]:
        groups: dict[str, list[Score]] = {}
        for score in self.scores:
            groups.setdefault(self._title(score), []).append(score)
        return groups

    @property
    def caveat(self) -> str:
        seen = "ImageNet, and so has seen" if self.seen_in_pretraining else "outside data, and may have seen"
        return f" The encoder {self.pretraining} was pretrained on {seen} these classes." * bool(self.pretraining)

    @property
    def description(self) -> str:
        shape, shots = self.shape, "- and ".join(dict.fromkeys(str(score.shot) for score in self.scores))
        parts = [f"{self.episodes} {shape.way}-way {shots}-shot episodes of {self.data}"]
        parts += [f"{counted(shape.query, 'query', 'queries')} a class"] * (shape.query != EpisodeShape.query)
        parts += [f"{shape.labelled:.0%} of each class labelled"] * (shape.labelled < 1)
        parts += [f"imbalance {shape.imbalance or 0:g}"] * (shape.imbalance is not None)
        parts += [f"{counted(shape.unlabelled, 'unlabelled image')} a class"] * bool(shape.unlabelled)
        parts += [counted(shape.distractors, "distractor")] * bool(shape.distractors)
        seen = counted(len(self.seen_classes), "class", "classes")
        parts += [f"without {seen} that the run has seen"] * bool(self.seen_classes)
        return ", ".join([*parts, f"drawn from {self.classes} classes"])


def check_unused(folder: str | Path) -> Path:
    path = Path(folder).expanduser()
    names = [FIGURE, ACCURACIES, NAME, *(f"{TABLE}.{suffix}" for suffix in ("md", "csv", "tex"))]
    if path.is_file() or any((path / name).exists() for name in names):
        raise InputError(f"{path} is a file, or already holds an evaluation; choose another `out`.")
    return path


def draw_shots(heads: dict[str, list[Score]], title: str, path: Path) -> None:
    shots = sorted({score.shot for scores in heads.values() for score in scores})
    with panels(path, rows=1, columns=2) as (accuracy, gain):
        lines, step = [], SPREAD * max(1, shots[-1] - shots[0]) / len(heads)
        for place, scores in enumerate(heads.values()):
            own = sorted(scores, key=lambda score: score.shot)
            x = [shot + step * (place - (len(heads) - 1) / 2) for shot in shots]
            line = "o--" if own[0].kind == "assumes equal counts" else "o-"
            style: dict[str, Any] = {
                "color": colour(place, len(heads)),
                "fmt": line,
                "markersize": 4,
                "capsize": 2,
                "linewidth": 1.2,
            }
            lines.append(accuracy.errorbar(x, [s.accuracy for s in own], [s.ci95 for s in own], **style)[0])
            gain.errorbar(x, [s.gain for s in own], [s.gain_ci95 for s in own], **style)
        title, *names = (text.replace("$", r"\$") for text in (title, *heads))
        accuracy.set(xlabel="shots", xticks=shots, title="Accuracy, %")
        gain.set(xlabel="shots", xticks=shots, title=f"Points over {names[0]}")
        accuracy.figure.suptitle(
            f"{title}\nBars are 95% intervals. Dashed heads assume equal counts.", fontsize="medium"
        )
        accuracy.figure.legend(lines, names, loc="outside right center", frameon=False)
