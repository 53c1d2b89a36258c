"""The table and the figure of heads compared on the same episodes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tpn.report.figures import panels
from tpn.report.markdown import markdown_table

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
