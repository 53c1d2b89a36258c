"""The review page, which needs no network and no server."""

import base64
import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import jinja2

from episodes.files import digest
from episodes.tables import FORMULA
from tpn.predict.predictions import Predictions

MOST_INSIDE = (
    3000  # thumbnails in the page itself. The rest are files, which the browser reads only when it shows them.
)
EXAMPLES = 8  # shown of each class


def render_page(
    predictions: Predictions,
    examples: dict[str, list[str]],
    thumbnail: Callable[[str], bytes],
    table: Path,
    table_digest: str,
) -> str:
    folder, numbers = os.path.join(predictions.folder, ""), {name: n for n, name in enumerate(predictions.classes)}
    rows = sorted(predictions.rows, key=lambda row: row.confidence)
    shown = [examples[name][:EXAMPLES] for name in predictions.classes]
    readable = [row.path for row in rows if row.status != "unreadable"]
    files = dict.fromkeys([*predictions.suggested, *(file for some in shown for file in some), *readable])
    # Hidden, so that a later run does not take the thumbnails for images to label.
    addresses = _addresses(list(files), thumbnail, table.with_name(f".{table.stem}-thumbnails"))
    places = {row.path: place for place, row in enumerate(rows)}
    data = {
        "key": f"tpn-1-{digest(folder, str(table))}",  # of the corrections in the browser, which outlive a new page
        "folder": folder,
        "formula": FORMULA.pattern,
        "classes": predictions.classes,
        "examples": [[addresses[file] for file in some] for some in shown],
        "suggested": [places[file] for file in predictions.suggested],
        "rows": [
            (
                path[len(folder) :],
                numbers.get(label),
                round(chance, 4),
                numbers.get(second),
                status,
                addresses.get(path),
            )
            for path, label, chance, second, status in rows
        ],
    }
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")), autoescape=True)
    return templates.get_template("page.html").render(
        data=data, title=predictions.folder.name, table_digest=table_digest
    )


def _addresses(files: list[str], thumbnail: Callable[[str], bytes], outside: Path) -> dict[str, str]:
    addresses, unused = {}, set(outside.glob("*.jpg"))
    for place, file in enumerate(files):
        jpeg = thumbnail(file)
        if place < MOST_INSIDE:
            addresses[file] = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
            continue
        path = outside / f"{digest(jpeg)}.jpg"
        if not (path.exists() and path.stat().st_size == len(jpeg)):
            outside.mkdir(exist_ok=True)
            path.write_bytes(jpeg)
        addresses[file] = f"{quote(outside.name)}/{path.name}"
        unused.discard(path)
    for path in unused:
        path.unlink()
    return addresses
