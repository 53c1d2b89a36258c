"""The table, and the rule that nothing of the user's is overwritten. Imports no torch."""

import csv
import importlib.util
import io
import re
from collections.abc import Sequence
from pathlib import Path

from episodes.errors import InputError
from episodes.files import digest, replacing
from episodes.reading.tables import CHECKED_COLUMN, GUESS_COLUMN, HASH_COLUMN, HASH_PREFIX, as_text
from tpn.predict.predictions import Prediction, Predictions
from tpn.predict.review import Pictures, render_page
from tpn.report.tables import csv_bytes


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
    """Refuse a file for a classifier before the work of making one, and make its folder."""
    path = Path(file).expanduser()
    if path.suffix.lower() != suffix:
        raise InputError(f"{path} does not end in {suffix}; give the file a name such as animals{suffix}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already, and is not overwritten; remove it, or choose another name.")
    if suffix == ".onnx" and not importlib.util.find_spec("onnxscript"):
        raise InputError("Exporting needs the extra onnx; run 'pip install onnx onnxscript'.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_outputs(predictions: Predictions, pictures: Pictures, table: Path) -> None:
    check_out(table)  # again: embedding can take hours
    table.parent.mkdir(parents=True, exist_ok=True)
    content = _table(predictions.rows, pictures.contents)
    html = render_page(predictions, pictures, table, digest(content))
    with replacing(table.with_suffix(".html")) as page, replacing(table) as partial:
        page.write_text(html, "utf-8", errors="replace")
        partial.write_bytes(content)


def _table(rows: list[Prediction], contents: dict[str, str]) -> bytes:
    # All text is quoted, so that a spreadsheet that splits at semicolons cannot find a formula inside a name.
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join([*Prediction._fields, GUESS_COLUMN, CHECKED_COLUMN, HASH_COLUMN]) + "\r\n")
    for path, label, confidence, runner_up, status in rows:
        content = HASH_PREFIX + contents[path] if path in contents else ""
        path, label, runner_up = map(as_text, (path, label, runner_up))
        guess = "" if status == "labelled" else label  # a copy, by which the user's changes can be told
        writer.writerow([path, label, round(confidence, 4), runner_up, status, guess, "", content])
    return csv_bytes(text.getvalue())
