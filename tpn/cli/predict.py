"""`tpn-predict`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from episodes.errors import InputError, counted, some_of
from tpn.cli.command import command, given_flags, make_parser, report
from tpn.cli.process import computing, is_main
from tpn.predict.config import PredictConfig
from tpn.predict.predictions import Predictions
from tpn.recipes import Settings

MOST_NAMED = 20
REMARKS = {"unlike": "unlike every class", "unreadable": "unreadable", "labelled": "already labelled"}


@command("tpn-predict")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser("tpn-predict", PredictConfig, arguments)
    examples = "Folders of class folders, or tables of files and labels. A later one corrects an earlier one."
    parser.add_argument("--labelled", "--labeled", nargs="+", action="extend", help=examples)
    parser.add_argument("--unlabelled", "--unlabeled", nargs="+", action="extend", help="Folders and files to label.")
    flags = given_flags(parser, arguments)
    labelled, unlabelled = (flags.pop(name, None) or [] for name in ("labelled", "unlabelled"))
    device, as_json, config = flags.pop("device", None), flags.pop("json", False), PredictConfig(**flags)
    if labelled and config.model:
        raise InputError("A saved classifier takes no examples; to fit anew on its encoder, give it as --encoder.")
    if not ((labelled or config.model) and (unlabelled or config.save or config.onnx)):
        raise InputError(
            "Give the examples with --labelled or a classifier with --model, and images with --unlabelled."
        )

    from tpn.predict.collection import gather
    from tpn.predict.outputs import check_new, check_out

    files = {
        name: check_new(path, suffix)
        for name, path, suffix in (("save", config.save, ".safetensors"), ("onnx", config.onnx, ".onnx"))
        if path
    }
    table = check_out(config.out, labelled) if unlabelled else None
    collection = gather(labelled, unlabelled, config.label_column)

    from tpn.predict.classifier import Classifier, load
    from tpn.predict.label import apply_classifier, label_collection

    with computing():
        if config.model:
            done = apply_classifier(collection, table, classifier := load(config.model, device))
        else:
            classifier = Classifier(Path(config.run).resolve() if config.run else config.encoder, config.size, device)
            done = label_collection(collection, table, classifier, keep=bool(files))
    for name, path in files.items() if is_main() else ():
        (classifier.save if name == "save" else classifier.export)(path)
    figures, lines = _summary(done, table) if table else ({"classes": dict.fromkeys(done.classes, 0)}, [])
    report(as_json, figures | files, "\n".join([*lines, *(f"The classifier is in {path}" for path in files.values())]))


def _summary(done: Predictions, table: Path) -> tuple[Settings, list[str]]:
    page, statuses = table.with_suffix(".html"), Counter(row.status for row in done.rows)
    counts = Counter(row.label for row in done.rows)
    figures: Settings = {"table": table, "page": page, "images": len(done.rows), "statuses": statuses}
    figures |= {"classes": {name: counts[name] for name in done.classes}, "suggested": done.suggested}
    classes = some_of([f"{name} ({count})" for name, count in figures["classes"].items()], MOST_NAMED)
    remarks = "".join(f"; {count} {REMARKS[status]}" for status, count in statuses.items() if status in REMARKS)
    summary = f"{counted(len(done.rows), 'image')}: {classes}{remarks}."
    return figures, [summary, f"The labels are in {table}", f"To review them, open {page}"]
