"""Labelling a folder of images."""

import logging
import os
from collections.abc import Sequence
from itertools import filterfalse
from pathlib import Path

import numpy as np

from episodes.errors import InputError, counted, some_of
from episodes.reading.decode import describe_failures
from tpn.predict.cache import open_cache
from tpn.predict.collection import Collection, Labels, gather
from tpn.predict.config import EncoderConfig
from tpn.predict.embedding import Embedded, embed_files
from tpn.predict.encoders import Encoder
from tpn.predict.outputs import check_out, write_outputs
from tpn.predict.predictions import Prediction, Predictions
from tpn.predict.review import Pictures
from tpn.predict.suggest import suggest
from tpn.predict.transduction import Transduction
from tpn.runner.device import pick_device

log = logging.getLogger(__name__)

Source = str | Path


def label_images(
    labelled: Source | Sequence[Source],
    unlabelled: Source,
    out: Source | None = None,
    config: EncoderConfig | None = None,
    device: str | None = None,
) -> Predictions:
    """`labelled` are folders of class folders, or tables. With `out`, also write that table, and the page beside it."""
    sources = [labelled] if isinstance(labelled, str | Path) else labelled
    table = check_out(out, sources) if out else None
    return label_collection(gather(sources, [unlabelled]), table, config or EncoderConfig(), device)


def label_collection(
    collection: Collection, out: Path | None, config: EncoderConfig, device: str | None
) -> Predictions:
    encoder = Encoder(config, pick_device(device))
    with open_cache(encoder.name) as cache:
        examples = [file for labels in collection.examples for file, name in labels.items() if name]
        cleared = [file for labels in collection.examples for file, name in labels.items() if not name]
        embedded = embed_files([*examples, *cleared, *collection.pool], encoder, cache)
        if failures := [f"{file} ({reason})" for file, reason in embedded.failures.items()]:
            log.warning("Could not read %s.", describe_failures(failures))
        given = _given_labels(collection.examples, embedded)
        predictions = _predict(collection, embedded, given)
        if out:
            shown: dict[str, list[str]] = {name: [] for name in predictions.classes}
            for file in examples:
                if embedded.indices.get(file) in given:
                    shown[given[embedded.indices[file]]].append(file)
            contents = {file: embedded.contents[place].partition("-")[0] for file, place in embedded.indices.items()}
            keys = {key.partition("-")[0]: key for key in embedded.contents}
            write_outputs(predictions, Pictures(shown, contents, lambda content: cache.thumbnail(keys[content])), out)
    return predictions


def _given_labels(sources: list[Labels], embedded: Embedded) -> dict[int, str]:
    """Return the labels by index among the distinct images. A later source corrects or clears an earlier one."""
    given: dict[int, str] = {}
    for labels in sources:
        files: dict[int, str] = {}
        for file in sorted(filter(embedded.indices.__contains__, labels), key=lambda file: not labels[file]):
            if labels[file] not in ("", labels[first := files.setdefault(embedded.indices[file], file)]):
                raise InputError(
                    f"{first} and {file} are the same image, labelled {labels[first]} and {labels[file]}; remove one."
                )
        changed = [file for index, file in files.items() if given.get(index, labels[file]) != labels[file]]
        for note, some in (
            ("Took the later of two labels for", filter(labels.get, changed)),
            ("Cleared the label of", filterfalse(labels.get, changed)),
        ):
            if listed := list(some):
                log.warning("%s %s: %s.", note, counted(len(listed), "image"), some_of(listed))
        given = {
            index: name for index, name in (given | {i: labels[file] for i, file in files.items()}).items() if name
        }
    readable = {name for labels in sources for file, name in labels.items() if file in embedded.indices}
    if lost := sorted({name for labels in sources for name in labels.values() if name} - readable):
        raise InputError(f"No example of {some_of(lost)} can be read; replace those files.")
    if len(set(given.values())) < 2:
        raise InputError("The later labels leave only one class; add examples of another.")
    return given


def _predict(collection: Collection, embedded: Embedded, given: dict[int, str]) -> Predictions:
    classes, y = sorted(set(given.values())), np.full(len(embedded.contents), -1)
    y[list(given)] = np.searchsorted(classes, list(given.values()))
    fitted = Transduction(embedded.vectors, y)
    certain = {embedded.indices.get(file) for each in collection.examples for file in each.keys() - collection.guessed}
    certain &= given.keys()
    probabilities = fitted.probabilities
    if guessed := [place for place in given if place not in certain]:
        probabilities[guessed] = fitted.probabilities_of(embedded.vectors[guessed]).to(probabilities)
    (confidences, _), (best, second) = (part.T.tolist() for part in probabilities.topk(2))

    def row(file: str) -> Prediction:
        if (place := embedded.indices.get(file)) is None:
            return Prediction(file, "", 0.0, "", "unreadable")
        if place in certain:
            return Prediction(file, given[place], 1.0, "", "labelled")
        label, runner_up = classes[best[place]], classes[second[place]]
        return Prediction(file, label, confidences[place], runner_up, "unlike" if fitted.unlike[place] else "ok")

    files = {embedded.indices[file]: file for file in reversed(collection.pool) if file in embedded.indices}
    suggested = [files[place] for place in suggest(fitted)]
    return Predictions(
        Path(os.path.commonpath(list(map(os.path.dirname, collection.pool)))),
        classes,
        list(map(row, collection.pool)),
        suggested,
    )
