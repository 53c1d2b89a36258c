"""The ways to hand on a finished labelling. None of them changes or replaces a file of the user's."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from episodes.errors import InputError
from episodes.files import replacing
from episodes.reading.tables import FORMULA
from tpn.predict.answers import quoted_table
from tpn.predict.collection import Collection
from tpn.predict.config import Finishing
from tpn.predict.outputs import check_new, predictions_table
from tpn.predict.predictions import Prediction
from tpn.predict.sorting import sort_images

if TYPE_CHECKING:  # The checks come before the wait for torch.
    from tpn.predict.classifier import Classifier
    from tpn.predict.labelled import Labelled

SUFFIXES = {"out": ".csv", "metadata": ".csv", "label_studio": ".json", "save": ".safetensors", "onnx": ".onnx"}


def check_finishing(wanted: Finishing, collection: Collection, table: Path | None = None) -> None:
    """Refuse what could not be written, before the work of labelling. `table` is one that is written besides."""
    paths = wanted_paths(wanted)
    everything = [*paths.values(), *filter(None, [table])]
    if len(set(everything)) < len(everything):
        raise InputError("Two of the results have the same path; give each its own.")
    if not collection.pool and (name := next((name for name in paths if name not in ("save", "onnx")), None)):
        raise InputError(f"`{name}` needs images to label; give them with `unlabelled`.")
    if "metadata" in paths and not collection.folder.is_relative_to(paths["metadata"].parent):
        raise InputError(
            f"Hugging Face wants `metadata` beside or above the images, as {collection.folder / 'metadata.csv'}."
        )
    if folder := paths.pop("sort", None):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not empty, and is not overwritten; give `sort` a new folder.")
        if any(folder in path.parents for path in everything):
            raise InputError(f"{folder} is for the sorted images alone; put the other results elsewhere.")
        if any(folder.is_relative_to(each) for each in collection.searched):
            raise InputError(
                f"A later run would take the images in {folder} for new ones; give `sort` a folder outside."
            )
    for name, path in paths.items():
        check_new(path, SUFFIXES[name])


def wanted_paths(wanted: Finishing) -> dict[str, Path]:
    given = {name: getattr(wanted, name) for name in ("sort", *SUFFIXES)}
    return {name: Path(path).expanduser().resolve() for name, path in given.items() if path}


def finish(wanted: Finishing, done: "Labelled", classifier: Callable[[], "Classifier"]) -> None:
    paths, folder = wanted_paths(wanted), done.collection.folder
    if paths and done.labelling and not done.labelling.fitted:
        raise InputError("There are no labels to hand on yet; label some images first, in at least two classes.")
    files: dict[str, Callable[[], bytes]] = {
        "out": lambda: predictions_table(done),
        "metadata": lambda: _metadata(done.predictions.rows, paths["metadata"].parent),
        "label_studio": lambda: json.dumps(
            [_task(row, folder) for row in done.predictions.rows if row.status != "unreadable"]
        ).encode(),
    }
    for name in files.keys() & paths.keys():
        with replacing(check_new(paths[name], SUFFIXES[name])) as partial:
            partial.write_bytes(files[name]())
    if paths.keys() & {"save", "onnx"}:
        fitted = classifier()
        if "save" in paths:
            fitted.save(paths["save"])
        if "onnx" in paths:
            fitted.export(paths["onnx"])
    if "sort" in paths:
        sort_images(done.predictions.rows, paths["sort"], wanted.link)


def _metadata(rows: list[Prediction], folder: Path) -> bytes:
    """Return the table that `datasets.load_dataset("imagefolder")` reads."""

    def name(path: str) -> str:
        relative = Path(path).relative_to(folder).as_posix()
        return f"./{relative}" if FORMULA.match(relative) else relative  # An apostrophe would make it another file.

    cells = ((name(row.path), row.label, round(row.confidence, 4), row.status) for row in rows if row.label)
    return quoted_table(("file_name", "label", "confidence", "status"), cells)


def _task(row: Prediction, folder: Path) -> dict[str, Any]:
    """Return a task for Label Studio's template of image classification, with the folder's parent as its file root."""
    choice = {"from_name": "choice", "to_name": "image", "type": "choices", "value": {"choices": [row.label]}}
    prediction = {"model_version": "tpn", "score": round(row.confidence, 4), "result": [choice]}
    address = quote(os.fsencode(Path(row.path).relative_to(folder.parent).as_posix()))
    return {"data": {"image": f"/data/local-files/?d={address}"}, "predictions": [prediction] if row.label else []}
