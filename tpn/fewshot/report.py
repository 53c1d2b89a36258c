"""The result of an evaluation, with the table and the figure of heads compared on the same episodes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from episodes.config import EpisodeShape
from episodes.errors import counted
from episodes.files import replacing
from tpn.report.figures import panels
from tpn.report.markdown import markdown_table

TABLE, FIGURE = "heads.md", "heads.png"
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
    """Over the first head, episode by episode."""
    gain_ci95: float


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
    """Those of every head at every shot."""
    pretraining: str
    """The outside weights that the encoder has or started from, if any."""
    seen_in_pretraining: bool
    """Whether those are known to have been trained on these classes. If not, they still may have been."""

    def __str__(self) -> str:
        if len(self.scores) > 1:
            return f"{self.description}.{self.caveat}\n\n{table(self.scores)}"
        interval = f" ± {self.ci95:.2f}" if self.episodes > 1 else ""
        return f"{self.accuracy:.2f}%{interval} over {self.description}{self.caveat and '.' + self.caveat}"

    def save(self, folder: Path) -> None:
        """Write the table and the figure."""
        with replacing(folder / TABLE) as partial:
            partial.write_text(f"{self}\n", "utf-8")
        draw_shots(self.scores, self.description, folder / FIGURE)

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


def table(scores: list[Score]) -> str:
    header, rows = ["Head", "Kind"], {score.head: [score.head, score.kind] for score in scores}
    for score in scores:
        is_first = score.head == scores[0].head
        rows[score.head].append(f"{score.accuracy:.2f} ± {score.ci95:.2f}")
        header += [f"{score.shot}-shot, %"] * is_first
        if len(rows) > 1:
            rows[score.head].append("" if is_first else f"{score.gain:+.2f} ± {score.gain_ci95:.2f}")
            header += [f"Against {score.head}"] * is_first
    return markdown_table(header, rows.values())


def draw_shots(scores: list[Score], title: str, path: Path) -> None:
    heads, shots = list(dict.fromkeys(score.head for score in scores)), sorted({score.shot for score in scores})
    with panels(path, rows=1, columns=2) as (accuracy, gain):
        lines, step = [], SPREAD * max(1, shots[-1] - shots[0]) / len(heads)
        for place, head in enumerate(heads):
            own = sorted((score for score in scores if score.head == head), key=lambda score: score.shot)
            x = [shot + step * (place - (len(heads) - 1) / 2) for shot in shots]
            line = "o--" if own[0].kind == "assumes equal counts" else "o-"
            style: dict[str, Any] = {"fmt": line, "markersize": 4, "capsize": 2, "linewidth": 1.2}
            lines.append(accuracy.errorbar(x, [s.accuracy for s in own], [s.ci95 for s in own], **style)[0])
            gain.errorbar(x, [s.gain for s in own], [s.gain_ci95 for s in own], **style)
        title, *names = (text.replace("$", r"\$") for text in (title, *heads))
        accuracy.set(xlabel="shots", xticks=shots, title="Accuracy, %")
        gain.set(xlabel="shots", xticks=shots, title=f"Points over {names[0]}")
        accuracy.figure.suptitle(
            f"{title}\nBars are 95% intervals. Dashed heads assume equal counts.", fontsize="medium"
        )
        accuracy.figure.legend(lines, names, loc="outside right center", frameon=False)
