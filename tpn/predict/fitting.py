"""From a collection's examples to a label for each of its images."""

import logging
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np
import torch

from episodes.errors import InputError, counted, some_of
from episodes.reading.decode import Item
from tpn.encoders.cache import Cache
from tpn.encoders.embedding import Embedded, embed_files
from tpn.encoders.source import EncoderSource
from tpn.predict.collection import Collection, Labels
from tpn.predict.transduction import Transduction

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Fit:
    embedded: Embedded
    given: dict[int, str]
    """The examples' labels, by index among the distinct images."""
    classes: list[str]
    transduction: Transduction


def fit_collection(
    collection: Collection,
    source: EncoderSource,
    cache: Cache,
    device: torch.device,
    in_memory: dict[str, Item] | None = None,
    any_version: bool = False,
) -> Fit:
    """`in_memory` has those of the collection's images that are not files, by name."""
    names = [*(file for labels in collection.examples for file in labels), *collection.pool]
    embedded = embed_files(
        source, {name: (in_memory or {}).get(name, name) for name in names}, cache, device, any_version=any_version
    )
    given = _given_labels(collection.examples, embedded)
    classes, y = sorted(set(given.values())), np.full(len(embedded.keys), -1)
    y[list(given)] = np.searchsorted(classes, list(given.values()))
    return Fit(embedded, given, classes, Transduction(embedded.vectors, y))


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
