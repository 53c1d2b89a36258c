"""The review page as a file, which needs no network and no server."""

import base64
import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import numpy as np

from episodes.files import digest
from tpn.encoders.cache import open_cache
from tpn.predict.app.content import answers_content, fit_content, images_content, render
from tpn.predict.labelled import Labelled

MOST_INSIDE = 3000  # thumbnails in the page itself. The rest are files, which the browser reads as it shows them.


def offline_page(done: Labelled, table: Path, table_digest: str) -> str:
    """Return the page for `table`, and write any thumbnails that it has no room for."""
    embedded, labelling, contents = done.embedded, done.labelling, done.embedded.contents
    images, fit = images_content(done.collection, embedded), fit_content(done.guesses, labelling)
    answers = answers_content(labelling.answers) if labelling else []
    first = [*fit["suggested"], *fit["audit"], *(index for index, *_ in answers[: MOST_INSIDE // 2])]
    order = list(dict.fromkeys([*first, *np.argsort(done.guesses.confidence).tolist()]))
    # Hidden, so that a later run does not take the thumbnails for images to label.
    outside = table.with_name(f".{table.stem}-thumbnails")
    with open_cache(done.cache_name) as cache:
        cache.fingerprint = done.fingerprint
        inside = {i: base64.b64encode(cache.thumbnail(embedded.keys[i])).decode() for i in order[:MOST_INSIDE]}
        _write_thumbnails(
            {f"{contents[i]}.jpg": embedded.keys[i] for i in order[MOST_INSIDE:]}, cache.thumbnail, outside
        )
    data = {
        "key": f"tpn-1-{digest(images['folder'], str(table))}",  # of the browser's answers, which outlive a new page
        "table": table_digest,
        "images": images,
        "hashes": contents,
        "fit": fit,
        "answers": answers,
        "nearest": labelling.nearest_examples(np.arange(len(contents))).tolist() if labelling else [],
        "inside": inside,
        "outside": quote(os.fsencode(outside.name)),
    }
    return render(done.collection.folder.name, data)


def _write_thumbnails(wanted: dict[str, str], thumbnail: Callable[[str], bytes], folder: Path) -> None:
    whole = {path.name for path in folder.glob("*.jpg") if path.stat().st_size}
    for name in whole - wanted.keys():
        (folder / name).unlink()
    if wanted:
        folder.mkdir(exist_ok=True)
    for name in wanted.keys() - whole:
        (folder / name).write_bytes(thumbnail(wanted[name]))
