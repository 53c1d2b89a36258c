"""The table, and the rule that nothing of the user's is overwritten. Imports no torch."""

import csv
import importlib.util
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from episodes.errors import InputError
from episodes.files import digest
from episodes.reading.tables import ASKED_COLUMN, CHECKED_COLUMN, GUESS_COLUMN, HASH_COLUMN, HASH_PREFIX, as_text
from tpn.predict.answers import quoted_table
from tpn.predict.predictions import Prediction

if TYPE_CHECKING:
    from tpn.predict.labelled import Labelled


def check_out(out: str | Path, labelled: Sequence[str | Path] = ()) -> Path:
    """Only an earlier result that is as it was written may be replaced. Its page holds the table's hash."""
    table = Path(out).expanduser().resolve()
    if table.suffix.lower() != ".csv" or table.is_dir():
        raise InputError(f"{table} is not a .csv file; give `out` a name such as predictions.csv.")
    if any(Path(source).expanduser().resolve() == table for source in labelled):
        raise InputError(f"{table} is among `labelled`, and would be overwritten; choose another `out`.")
    page, written = table.with_suffix(".html"), None
    if page.exists():
        with page.open("rb") as file:
            written = re.search(rb'name="tpn-table" content="(\w+)"', file.read(500))
        if not written:
            raise InputError(f"{page} is not a page that tpn-predict wrote; move it, or choose another `out`.")
    if table.exists() and not (written and written[1].decode() == digest(table.read_bytes())):
        raise InputError(f"{table} may hold your edits, so it is not overwritten; rename it, or choose another `out`.")
    if table.exists():
        try:
            table.open("ab").close()
        except PermissionError as error:
            raise InputError(f"{table} cannot be written; close it elsewhere, or choose another `out`.") from error
    return table


def check_new(file: str | Path, suffix: str, overwrite: bool = False) -> Path:
    """Refuse a file before the work of filling it, and make its folder."""
    path = Path(file).expanduser()
    if path.suffix.lower() != suffix:
        raise InputError(f"{path} does not end in {suffix}; give the file a name such as {path.stem}{suffix}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already, and is not overwritten; remove it, or choose another name.")
    if suffix == ".onnx" and not importlib.util.find_spec("onnxscript"):
        raise InputError("Exporting needs the extra onnx; run 'pip install onnx onnxscript'.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def predictions_table(done: "Labelled") -> bytes:
    indices, contents, labelling = done.embedded.indices, done.embedded.contents, done.labelling
    asked: dict[int, str] = {}
    if labelling:
        asked = dict.fromkeys(labelling.suggested, "suggested") | dict.fromkeys(labelling.to_audit, "audit")
        asked |= {index: answer.asked for index, answer in labelling.answers.items() if answer.status != "guess"}

    def cells(row: Prediction) -> list[str | float]:
        guess = "" if row.status == "labelled" else row.label  # a copy, by which the user's changes can be told
        index = indices.get(row.path)
        ours = ["", ""] if index is None else [HASH_PREFIX + contents[index], asked.get(index, "")]
        return [row.path, row.label, round(row.confidence, 4), row.runner_up, row.status, guess, "", *ours]

    header = [*Prediction._fields, GUESS_COLUMN, CHECKED_COLUMN, HASH_COLUMN, ASKED_COLUMN]
    return quoted_table(header, map(cells, done.predictions.rows))


def changes_since(table: Path, done: "Labelled") -> int | None:
    """Count the guesses that differ from those of an earlier `table` of the same files, if there is one."""
    if not table.exists():
        return None
    with table.open(encoding="utf-8-sig", newline="") as file:
        earlier = {row["path"]: row["label"] for row in csv.DictReader(file) if row["label"]}
    rows = [row for row in done.predictions.rows if row.path in earlier]
    return (
        sum(earlier[row.path] != as_text(row.label) for row in rows if row.status in ("ok", "unlike")) if rows else None
    )
