"""Labelling a collection of images in one go: from examples or names, or by a saved classifier."""

from collections.abc import Sequence
from pathlib import Path

import torch

from episodes.files import digest, replacing
from tpn.encoders.cache import open_cache
from tpn.encoders.source import EncoderLike, EncoderSource
from tpn.predict.app.offline import offline_page
from tpn.predict.classifier import Classifier
from tpn.predict.collection import Collection, Paths, as_list, gather
from tpn.predict.labelled import Guesses, Labelled
from tpn.predict.outputs import check_out, predictions_table
from tpn.predict.predictions import Predictions
from tpn.predict.session import Session
from tpn.processes import world
from tpn.runner.device import pick_device


def label_images(
    labelled: Paths,
    unlabelled: Paths,
    out: str | Path | None = None,
    *,
    classes: Sequence[str] = (),
    encoder: EncoderLike = None,
    size: int | None = None,
    label_column: str | None = None,
    device: str | None = None,
) -> Predictions:
    """Label a collection from a few examples, as `tpn-predict` does. Each image's label draws on the others.

    Args:
        labelled: Folders of class folders, or label tables. A later one corrects an earlier one. It may be `[]`.
        unlabelled: The folders and files to label.
        out: A `.csv` file to write, with the review page beside it.
        classes: Any names to label by, which needs the extra `text`.
        encoder: Anything that `tpn.load_encoder` takes, at `size` px. By default DINOv2-small.
        label_column: The column of a table that holds the labels, where that is in doubt.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.

    Example:
        >>> done = tpn.label_images("examples/", "photos/")
        >>> done.rows[0].label, done.rows[0].confidence, done.suggested[0]
        ('cat', 0.98, '/home/me/photos/17.jpg')
    """
    table = check_out(out, as_list(labelled)) if out else None
    collection, source = gather(labelled, unlabelled, label_column, classes), EncoderSource(encoder, size).as_it_is()
    done = Session.of(collection, source, pick_device(device), any_version=True).labelled
    if table and world.is_main:
        write_outputs(done, table)
    return done.predictions


def apply_classifier(collection: Collection, classifier: Classifier) -> Labelled:
    """Label each image of the collection on its own."""
    name = classifier.source.cache_name
    with open_cache(name if world.is_main else None) as cache:
        embedded, probabilities = classifier.apply({file: file for file in collection.pool}, cache)
    guesses = Guesses.of_probabilities(list(map(str, classifier.classes_)), torch.from_numpy(probabilities))
    return Labelled(collection, embedded, guesses, name, cache.fingerprint)


def write_outputs(done: Labelled, table: Path) -> None:
    """Write the table, and the review page beside it."""
    check_out(table)  # again: embedding can take hours
    table.parent.mkdir(parents=True, exist_ok=True)
    content = predictions_table(done)
    html = offline_page(done, table, digest(content))
    with replacing(table.with_suffix(".html")) as page, replacing(table) as partial:
        page.write_text(html, "utf-8", errors="replace")
        partial.write_bytes(content)
