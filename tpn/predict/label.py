"""Labelling a collection of images: from examples, or by a saved classifier."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from tpn.encoders.cache import Cache, open_cache
from tpn.encoders.embedding import Embedded
from tpn.encoders.source import EncoderLike
from tpn.predict.classifier import Classifier
from tpn.predict.collection import Collection, gather
from tpn.predict.fitting import fit_collection
from tpn.predict.outputs import check_out, write_outputs
from tpn.predict.predictions import Prediction, Predictions
from tpn.predict.review import Pictures
from tpn.predict.suggest import suggest
from tpn.processes import world

Paths = str | Path | Sequence[str | Path]


def label_images(
    labelled: Paths,
    unlabelled: Paths,
    out: str | Path | None = None,
    *,
    encoder: EncoderLike = None,
    size: int | None = None,
    label_column: str | None = None,
    device: str | None = None,
) -> Predictions:
    """Label a collection from a few examples, as `tpn-predict` does. Each image's label draws on the others.

    Args:
        labelled: Folders of class folders, or label tables. A later one corrects an earlier one.
        unlabelled: The folders and files to label.
        out: A `.csv` file to write, with the review page beside it.
        encoder: Anything that `tpn.load_encoder` takes, at `size` px. By default DINOv2-small.
        label_column: The column of a table that holds the labels, where that is in doubt.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.

    Example:
        >>> done = tpn.label_images("examples/", "photos/")
        >>> done.rows[0].label, done.rows[0].confidence, done.suggested[0]
        ('cat', 0.98, '/home/me/photos/17.jpg')
    """
    sources, pools = ([paths] if isinstance(paths, str | Path) else paths for paths in (labelled, unlabelled))
    table = check_out(out, sources) if out else None
    return label_collection(gather(sources, pools, label_column), table, Classifier(encoder, size, device))


def label_collection(
    collection: Collection, out: Path | None, classifier: Classifier, keep: bool = False
) -> Predictions:
    """Label from the collection's examples, with the encoder of `classifier`. With `keep`, that is fitted too."""
    with open_cache(classifier.source.cache_name if world.is_main else None) as cache:
        fit = fit_collection(collection, classifier.source, cache, classifier.device, any_version=not keep)
        embedded, fitted = fit.embedded, fit.transduction
        if keep:
            classifier.adopt(fit)
        stated = {
            embedded.indices.get(file) for each in collection.examples for file in each.keys() - collection.guessed
        }
        probabilities, statuses = fitted.probabilities, np.where(fitted.unlike, "unlike", "ok").astype(object)
        statuses[[index for index in fit.given if index in stated]] = "labelled"
        if guessed := [index for index in fit.given if index not in stated]:
            probabilities[guessed] = fitted.probabilities_of(embedded.vectors[guessed]).to(probabilities)
        files = {embedded.indices[file]: file for file in reversed(collection.pool) if file in embedded.indices}
        suggested = [files[index] for index in suggest(fitted) if index in files]
        rows = _rows(collection.pool, embedded, fit.classes, probabilities, statuses)
        shown: dict[str, list[str]] = {name: [] for name in fit.classes}
        for file in (file for labels in collection.examples for file in labels):
            if embedded.indices.get(file) in fit.given:
                shown[fit.given[embedded.indices[file]]].append(file)
        return _written(Predictions(collection.folder, fit.classes, rows, suggested), shown, embedded, cache, out)


def apply_classifier(collection: Collection, out: Path | None, classifier: Classifier) -> Predictions:
    """Label each image of the collection on its own."""
    source, classes = classifier.source, list(map(str, classifier.classes_))
    with open_cache(source.cache_name if world.is_main else None) as cache:
        embedded, probabilities = classifier.apply({file: file for file in collection.pool}, cache)
        rows = _rows(
            collection.pool,
            embedded,
            classes,
            torch.from_numpy(probabilities),
            np.full(len(probabilities), "ok", object),
        )
        return _written(
            Predictions(collection.folder, classes, rows, []), {name: [] for name in classes}, embedded, cache, out
        )


def _rows(
    files: list[str], embedded: Embedded, classes: list[str], probabilities: torch.Tensor, statuses: np.ndarray
) -> list[Prediction]:
    (confidences, _), (best, second) = (part.T.tolist() for part in probabilities.topk(2))

    def row(file: str) -> Prediction:
        if (index := embedded.indices.get(file)) is None:
            return Prediction(file, "", 0.0, "", "unreadable")
        runner_up = "" if statuses[index] == "labelled" else classes[second[index]]
        return Prediction(file, classes[best[index]], confidences[index], runner_up, statuses[index])

    return list(map(row, files))


def _written(
    done: Predictions, examples: dict[str, list[str]], embedded: Embedded, cache: Cache, out: Path | None
) -> Predictions:
    if out and world.is_main:
        keys = {key.partition("-")[0]: key for key in embedded.keys}  # by the file's hash, without that of any levels
        contents = {file: embedded.keys[index].partition("-")[0] for file, index in embedded.indices.items()}
        write_outputs(done, Pictures(examples, contents, lambda content: cache.thumbnail(keys[content])), out)
    return done
