"""`tpn-predict`."""

from collections import Counter
from collections.abc import Sequence

from episodes.errors import InputError, counted, some_of
from tpn.cli.command import LABEL_COLUMN_HELP, command, given_flags, make_parser, report
from tpn.cli.process import computing
from tpn.predict.config import EncoderConfig
from tpn.recipes import Settings

MOST_NAMED = 20
REMARKS = {"unlike": "unlike every class", "unreadable": "unreadable", "labelled": "already labelled"}


@command("tpn-predict")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser("tpn-predict", EncoderConfig, arguments)
    parser.add_argument(
        "--labelled",
        "--labeled",
        nargs="+",
        action="extend",
        help="Folders of class folders, or tables of files and labels. A later one corrects an earlier one.",
    )
    parser.add_argument("--unlabelled", "--unlabeled", help="The folder of images to label.")
    parser.add_argument("--label_column", type=str, help=LABEL_COLUMN_HELP)
    parser.add_argument("--out", help="The table to write, with the page beside it. By default predictions.csv.")
    flags = given_flags(parser, arguments)
    labelled, unlabelled, out, device, as_json = (
        flags.pop(name, None) for name in ("labelled", "unlabelled", "out", "device", "json")
    )
    label_column = flags.pop("label_column", None)
    if not (labelled and unlabelled):
        raise InputError("Give the examples with --labelled DIR or CSV, and the images to label with --unlabelled DIR.")
    config = EncoderConfig(**flags)

    from tpn.predict.collection import gather
    from tpn.predict.outputs import check_out

    table, collection = check_out(out or "predictions.csv", labelled), gather(labelled, [unlabelled], label_column)

    from tpn.predict.label import label_collection

    with computing():
        done = label_collection(collection, table, config, device)
    page, statuses = table.with_suffix(".html"), Counter(row.status for row in done.rows)
    counts = Counter(row.label for row in done.rows)
    figures: Settings = {"table": table, "page": page, "images": len(done.rows), "statuses": statuses}
    figures |= {"classes": {name: counts[name] for name in done.classes}, "suggested": done.suggested}
    classes = some_of([f"{name} ({count})" for name, count in figures["classes"].items()], MOST_NAMED)
    remarks = "".join(f"; {count} {REMARKS[status]}" for status, count in statuses.items() if status in REMARKS)
    summary = f"{counted(len(done.rows), 'image')}: {classes}{remarks}."
    report(as_json, figures, f"{summary}\nThe labels are in {table}\nTo review them, open {page}")
