"""A collection that is embedded once, and the answers so far."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch

from episodes.errors import InputError, counted, some_of
from episodes.reading.decode import Item
from episodes.reading.depth import Levels
from episodes.reading.labels import is_missing
from tpn.encoders.cache import open_cache
from tpn.encoders.embedding import Progress, embed_files
from tpn.encoders.source import EncoderLike, EncoderSource
from tpn.neighbours.space import Space
from tpn.predict.answers import Answer, check_classes, merged
from tpn.predict.audit import Estimate
from tpn.predict.collection import Collection, Paths, gather
from tpn.predict.labelled import Guesses, Labelled
from tpn.predict.labelling import Labelling
from tpn.predict.names import Names
from tpn.predict.predictions import Predictions
from tpn.processes import world
from tpn.runner.device import pick_device

log = logging.getLogger(__name__)


class Session:
    """Embeds a collection and builds its graph once, and then takes each new answer at once.

    Args:
        unlabelled: The folders and files to label.
        labelled: Any folders of class folders, or label tables. A later one corrects an earlier one.
        classes: Any names to label by, which needs the extra `text`.
        encoder: Anything that `tpn.load_encoder` takes, at `size` px. By default DINOv2-small.
        label_column: The column of a table that holds the labels, where that is in doubt.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.

    Example:
        >>> session = tpn.Session("photos/")
        >>> session.answer({path: input(path) for path in session.suggested})
        >>> session.predictions.rows[0].label
        'cat'
    """

    def __init__(
        self,
        unlabelled: Paths,
        labelled: Paths = (),
        *,
        classes: Sequence[str] = (),
        encoder: EncoderLike = None,
        size: int | None = None,
        label_column: str | None = None,
        device: str | None = None,
    ) -> None:
        collection = gather(labelled, unlabelled, label_column, classes, is_open=True)
        self._start(collection, EncoderSource(encoder, size).as_it_is(), pick_device(device))

    @classmethod
    def of(
        cls,
        collection: Collection,
        source: EncoderSource,
        device: torch.device,
        in_memory: dict[str, Item] | None = None,
        any_version: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Start from a collection that has been gathered. `in_memory` has its images that are not files, by name."""
        (session := cls.__new__(cls))._start(collection, source, device, in_memory, any_version, progress)
        return session

    def _start(
        self,
        collection: Collection,
        source: EncoderSource,
        device: torch.device,
        in_memory: dict[str, Item] | None = None,
        any_version: bool = False,
        progress: Progress | None = None,
    ) -> None:
        files = [*(file for each in collection.sources for file in each), *collection.pool]
        images = {file: (in_memory or {}).get(file, file) for file in files}
        with open_cache(source.cache_name if world.is_main and not in_memory else None) as cache:
            self.embedded = embed_files(source, images, cache, device, any_version=any_version, progress=progress)
            self.fingerprint = cache.fingerprint
        indices = self.embedded.indices
        self.collection, self.source, self.classes = collection, source, list(collection.classes)
        self._offered = set[int]()
        self.sources = [*_by_index(collection.sources, indices), {}]
        """The answers by index among the distinct images. The last source has those of this session."""
        check_classes(self.sources, self.classes)
        if len(self.embedded.keys) < 2:
            raise InputError("Fewer than two different images can be read; give a folder with more.")
        self.files = collection.distinct_files(indices)
        """A path for each distinct image, which is in the collection if any is."""
        self._pool = np.unique([indices[file] for file in collection.pool if file in indices]).astype(int)  # by hash
        distinct = {file: images[file] for file in self.files}
        self._names = _names(distinct, self.embedded.levels, device, progress) if collection.classes else None
        self._space = Space(self.embedded.vectors)
        self.refit()

    def answer(self, labels: Mapping[str | Path, str | None], audit: bool = False) -> int:
        """Take labels by path, and return how many of the other images' labels have changed.

        A label of None takes an answer back. With `audit`, they are for `to_audit`, and measure and do not teach.
        """
        self._offered.update(vars(self.labelling).get("suggested", ()))  # which are there only if they were asked for
        before, answers = self.labelled.guesses, {}
        for path, label in labels.items():
            index = self._index_of(path)
            earlier = self.labelling.answers.get(index, Answer(""))
            asked = "audit" if audit or earlier.asked == "audit" else "suggested" if index in self._offered else ""
            replaced = earlier.label if audit and earlier.asked == "left" else earlier.replaced
            answers[index] = Answer("" if is_missing(label) else str(label).strip(), asked, replaced=replaced)
        check_classes([*self.sources, answers], self.classes)
        self.sources[-1] |= answers
        self.refit()
        return int((self.labelled.guesses.names != before.names)[~self.labelling.is_stated].sum())

    def refit(self) -> None:
        """Label anew, after a change to `sources` or `classes`."""
        labelling = Labelling(self._space, self._pool, self.sources, self.classes, self._names)
        guesses, cache = Guesses.of_labelling(labelling), (self.source.cache_name, self.fingerprint)
        self.labelling, self.labelled = labelling, Labelled(self.collection, self.embedded, guesses, *cache, labelling)

    @property
    def suggested(self) -> list[str]:
        """The paths of the images that are most worth labelling next."""
        return self._paths(self.labelling.suggested)

    @property
    def to_audit(self) -> list[str]:
        """The paths of the next random sample. Answer all of it, with `audit=True`, to get an `estimate`."""
        return self._paths(self.labelling.to_audit)

    @property
    def estimate(self) -> Estimate | None:
        """The accuracy with its interval, once there has been an audit."""
        return self.labelling.estimate

    @property
    def predictions(self) -> Predictions:
        """A label for every image, and all else that `tpn.label_images` returns."""
        return self.labelled.predictions

    def _paths(self, indices: Iterable[int]) -> list[str]:
        return [self.files[index] for index in indices]

    def _index_of(self, path: str | Path) -> int:
        for spelling in os.path.abspath, os.path.realpath:
            if (index := self.embedded.indices.get(spelling(os.path.expanduser(path)))) is not None:
                return index
        raise InputError(f"{path} is not a readable image of this session; give a path as `suggested` has it.")


def _names(images: dict[str, Item], levels: Levels, device: torch.device, progress: Progress | None) -> Names:
    """Embed the distinct `images` again, in their order, with the model that knows words."""
    from tpn.encoders.text import Clip

    clip, is_kept = Clip(), world.is_main and all(isinstance(image, str) for image in images.values())
    with open_cache(clip.source.cache_name if is_kept else None) as cache:
        own = embed_files(clip.source, images, cache, device, levels, progress=progress)
    return Names(own.vectors[[own.indices[file] for file in images]], clip.embed_names)


def _by_index(sources: list[dict[str, Answer]], indices: dict[str, int]) -> list[dict[int, Answer]]:
    """Return each source's answers by index among the distinct images, and say which correct an earlier source."""
    indexed: list[dict[int, Answer]] = []
    for answers in sources:
        files: dict[int, str] = {}
        for file in sorted(filter(indices.__contains__, answers), key=lambda file: not answers[file].label):
            first = files.setdefault(indices[file], file)
            if (label := answers[file].label) not in ("", answers[first].label):
                raise InputError(
                    f"{first} and {file} are the same image, labelled {answers[first].label} and {label}; remove one."
                )
        earlier = merged(indexed)
        changed = [
            file for i, file in files.items() if i in earlier and earlier[i].label not in ("", answers[file].label)
        ]
        for note, has_label in ("Took the later of two labels for", True), ("Cleared the label of", False):
            if listed := [file for file in changed if bool(answers[file].label) == has_label]:
                log.warning("%s %s: %s.", note, counted(len(listed), "image"), some_of(listed))
        indexed.append({index: answers[file] for index, file in files.items()})
    labels = [(answer.label, file in indices) for answers in sources for file, answer in answers.items()]
    if lost := sorted({name for name, _ in labels if name} - {name for name, is_readable in labels if is_readable}):
        raise InputError(f"No example of {some_of(lost)} can be read; replace those files.")
    return indexed
