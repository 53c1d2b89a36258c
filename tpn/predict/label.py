"""Labelling a folder of images."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from episodes.errors import InputError, counted, some_of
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
    return label_collection(gather(sources, unlabelled), table, config or EncoderConfig(), device)


def label_collection(
    collection: Collection, out: Path | None, config: EncoderConfig, device: str | None
) -> Predictions:
    encoder = Encoder(config, pick_device(device))
    with open_cache(encoder.name) as cache:
        examples = [file for labels in collection.examples for file in labels]
        embedded = embed_files([*examples, *collection.pool], encoder, cache)
        if failures := [f"{file} ({reason})" for file, reason in embedded.failures.items()]:
            log.warning("Could not read %s: %s.", counted(len(failures), "file"), some_of(failures))
        given = _given_labels(collection.examples, embedded)
        predictions = _predict(collection, embedded, given)
        if out:
            shown: dict[str, list[str]] = {name: [] for name in predictions.classes}
            for file in examples:
                if file in embedded.indices:
                    shown[given[embedded.indices[file]]].append(file)
            contents = {file: embedded.contents[place] for file, place in embedded.indices.items()}
            write_outputs(predictions, Pictures(shown, contents, cache.thumbnail), out)
    return predictions


def _given_labels(sources: list[Labels], embedded: Embedded) -> dict[int, str]:
    """By place among the distinct images. A later source corrects an earlier one."""
    given: dict[int, str] = {}
    for labels in sources:
        files: dict[int, str] = {}
        for file in filter(embedded.indices.__contains__, labels):
            if labels[first := files.setdefault(embedded.indices[file], file)] != labels[file]:
                raise InputError(
                    f"{first} and {file} are the same image, labelled {labels[first]} and {labels[file]}; remove one."
                )
        if changed := [file for place, file in files.items() if given.get(place, labels[file]) != labels[file]]:
            log.warning("Took the later of two labels for %s: %s.", counted(len(changed), "image"), some_of(changed))
        given |= {place: labels[file] for place, file in files.items()}
    readable = {name for labels in sources for file, name in labels.items() if file in embedded.indices}
    if lost := sorted({name for labels in sources for name in labels.values()} - readable):
        raise InputError(f"No example of {some_of(lost)} can be read; replace those files.")
    if len(set(given.values())) < 2:
        raise InputError("The later labels leave only one class; add examples of another.")
    return given


def _predict(collection: Collection, embedded: Embedded, given: dict[int, str]) -> Predictions:
    classes, y = sorted(set(given.values())), np.full(len(embedded.contents), -1)
    y[list(given)] = np.searchsorted(classes, list(given.values()))
    fitted = Transduction(embedded.vectors, y)
    certain = {embedded.indices.get(file) for each in collection.examples for file in each.keys() - collection.guessed}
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
    return Predictions(collection.folder, classes, list(map(row, collection.pool)), suggested)
