"""The review page, which needs no network and no server."""

import base64
import os
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from episodes.files import digest
from episodes.reading.tables import FORMULA
from tpn.predict.predictions import Predictions

MOST_INSIDE = (
    3000  # thumbnails in the page itself. The rest are files, which the browser reads only when it shows them.
)
EXAMPLES = 8  # shown of each class


class Pictures(NamedTuple):
    examples: dict[str, list[str]]
    """Each class's files."""
    contents: dict[str, str]
    """Each readable file's hash."""
    thumbnail: Callable[[str], bytes]
    """From a hash to a JPEG."""


def render_page(predictions: Predictions, pictures: Pictures, table: Path, table_digest: str) -> str:
    folder, numbers = os.path.join(predictions.folder, ""), {name: n for n, name in enumerate(predictions.classes)}
    rows = sorted(predictions.rows, key=lambda row: row.confidence)
    shown = [[pictures.contents[file] for file in pictures.examples[name][:EXAMPLES]] for name in predictions.classes]
    files = [*predictions.suggested, *(row.path for row in rows if row.status != "unreadable")]
    images = list(dict.fromkeys([*chain.from_iterable(shown), *(pictures.contents[file] for file in files)]))
    # Hidden, so that a later run does not take the thumbnails for images to label.
    outside = table.with_name(f".{table.stem}-thumbnails")
    _write_thumbnails(images[MOST_INSIDE:], pictures.thumbnail, outside)
    indices = {row.path: place for place, row in enumerate(rows)}
    data = {
        "key": f"tpn-1-{digest(folder, str(table))}",  # of the corrections in the browser, which outlive a new page
        "folder": folder,
        "formula": FORMULA.pattern,
        "classes": predictions.classes,
        "table": table_digest,
        "examples": shown,
        "inside": {image: base64.b64encode(pictures.thumbnail(image)).decode() for image in images[:MOST_INSIDE]},
        "outside": quote(os.fsencode(outside.name)),
        "suggested": [indices[file] for file in predictions.suggested],
        "rows": [
            (
                path[len(folder) :],
                pictures.contents.get(path),
                numbers.get(label),
                round(sure, 4),
                numbers.get(second),
                status,
            )
            for path, label, sure, second, status in rows
        ],
    }
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")), autoescape=True)
    return templates.get_template("page.html").render(
        data=data, title=predictions.folder.name, table_digest=table_digest
    )


def _write_thumbnails(images: list[str], thumbnail: Callable[[str], bytes], folder: Path) -> None:
    wanted = {f"{image}.jpg": image for image in images}
    whole = {path.name for path in folder.glob("*.jpg") if path.stat().st_size}
    for name in whole - wanted.keys():
        (folder / name).unlink()
    if wanted:
        folder.mkdir(exist_ok=True)
    for name in wanted.keys() - whole:
        (folder / name).write_bytes(thumbnail(wanted[name]))
