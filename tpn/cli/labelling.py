"""What `tpn-predict` and `tpn-label` share: their flags, and their summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from jsonargparse import ArgumentParser

from episodes.errors import counted, some_of
from tpn.cli.command import listed, make_parser
from tpn.recipes import Settings

if TYPE_CHECKING:
    from tpn.predict.predictions import Predictions

MOST_NAMED = 20
REMARKS = {
    "unlike": "unlike every class",
    "unreadable": "unreadable",
    "labelled": "already labelled",
    "none": "of no class",
    "skipped": "skipped",
}
RESULTS = {
    "out": "The labels are in",
    "sort": "The sorted images are in",
    "metadata": "Hugging Face's table is in",
    "label_studio": "Label Studio's tasks are in",
    "save": "The classifier is in",
    "onnx": "The classifier is in",
}


def labelling_parser(name: str, config: type, arguments: Sequence[str] | None) -> ArgumentParser:
    parser = make_parser(name, config, arguments, skip={"link"})
    examples = "Folders of class folders, or tables of files and labels. A later one corrects an earlier one."
    parser.add_argument("--link", action="store_true", help="Sort symbolic links, not copies.")
    parser.add_argument("--labelled", "--labeled", nargs="+", action="extend", help=examples)
    parser.add_argument("--classes", nargs="+", action="extend", help="Names to label by, with or without examples.")
    return parser


def given_classes(flags: Settings) -> list[str]:
    """Remove the flag. One name is no choice of classes, so commas in a lone value part several."""
    return listed(flags, "classes") if len(flags.get("classes") or ()) == 1 else flags.pop("classes", None) or []


def summary(done: "Predictions") -> tuple[Settings, list[str]]:
    """Return the figures, and the lines that say them."""
    statuses, counts = Counter(row.status for row in done.rows), Counter(row.label for row in done.rows)
    classes = {name: counts[name] for name in done.classes}
    figures: Settings = {"images": len(done.rows), "statuses": statuses, "classes": classes}
    figures |= {"suggested": done.suggested, "audit": done.audit, "estimate": done.estimate and asdict(done.estimate)}
    figures |= {"suspects": [each._asdict() for each in done.suspects], "advice": done.advice}
    named = some_of([f"{name} ({count})" for name, count in classes.items()], MOST_NAMED)
    remarks = "".join(f"; {count} {REMARKS[status]}" for status, count in statuses.items() if status in REMARKS)
    lines = [f"{counted(len(done.rows), 'image')}{': ' * bool(named)}{named}{remarks}.", *done.advice]
    lines += [str(done.estimate)] if done.estimate else []
    if "unlabelled" in statuses:
        lines += ["Label these first:", *(f"  {path}" for path in done.suggested)]
    if suspects := [f"{each.path} is {each.label}, but looks like {each.likelier}" for each in done.suspects]:
        lines.append(f"{counted(len(suspects), 'given label')} may be wrong: {some_of(suspects, 3)}.")
    return figures, lines


def result_lines(paths: dict[str, Path]) -> list[str]:
    return [f"{RESULTS[name]} {path}" for name, path in paths.items()]
