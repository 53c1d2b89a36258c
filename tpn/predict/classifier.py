"""A classifier that lasts: an encoder, a fitted head and the classes' names."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from episodes.errors import InputError
from episodes.pixels import as_batch
from episodes.reading.decode import Item
from episodes.reading.depth import Levels
from episodes.reading.labels import is_missing
from tpn.encoders.cache import Cache, open_cache
from tpn.encoders.embedding import Embedded, embed_files
from tpn.encoders.model_file import CLASSIFIER, FLAT, ModelFile, write_model
from tpn.encoders.source import EncoderLike, EncoderSource
from tpn.plugins import register
from tpn.predict.answers import Answer
from tpn.predict.collection import Collection, gather
from tpn.predict.inputs import Images, named_images
from tpn.predict.outputs import check_new
from tpn.predict.readout import Readout, distil
from tpn.predict.session import Session
from tpn.processes import from_main
from tpn.runner.device import pick_device

log = logging.getLogger(__name__)

CLOSE_CALL = 0.5  # between the top two logits


class Classifier:
    """Learns classes from a few examples of each, and from any unlabelled images, then labels new images one by one.

    Args:
        encoder: Anything that `tpn.load_encoder` takes. By default DINOv2-small.
        size: The side of the images that the encoder sees. By default its own.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.

    Example:
        >>> classifier = tpn.Classifier().fit("examples/", unlabelled="photos/")
        >>> classifier.predict(["new.jpg"])
        array(['cat'], dtype='<U3')
        >>> classifier.save("animals.safetensors")
    """

    classes_: np.ndarray
    """The classes, in the order of the columns of `predict_proba`."""
    readout: Readout
    levels: Levels

    def __init__(self, encoder: EncoderLike = None, size: int | None = None, device: str | None = None) -> None:
        self.source, self.device = EncoderSource(encoder, size).as_it_is(), pick_device(device)

    def fit(
        self,
        labelled: Images,
        labels: Iterable[Any] | None = None,
        *,
        unlabelled: Images = (),
        label_column: str | None = None,
    ) -> Self:
        """Fit the classifier, and return it.

        Args:
            labelled: A folder of class folders, a label table, or a list of them. With `labels`, the images themselves.
            labels: One for each image: a name or a number, or None, NaN or -1 for an unlabelled image.
            unlabelled: More images to learn from: folders, files, Pillow images or arrays.
            label_column: The column of a table that holds the labels, where that is in doubt.
        """
        unlabelled = list(unlabelled) if isinstance(unlabelled, Iterator) else unlabelled
        pool, in_memory = named_images(unlabelled, "unlabelled")
        originals: dict[str, Any] = {}
        if labels is None:
            collection = gather(_paths(labelled), [] if in_memory else _paths(unlabelled), label_column)
            collection = replace(collection, pool=pool)
        elif isinstance(labels, str | Path):
            raise InputError(f"`labels` takes one for each image; give images to learn from as unlabelled={labels!r}.")
        else:
            names, more = named_images(labelled, "labelled")
            labels = [label.item() if torch.is_tensor(label) else label for label in labels]
            if len(names) != len(labels):
                raise InputError(f"There are {len(names)} images but {len(labels)} `labels`; give one for each.")
            originals = {str(label): label for label in labels if not is_missing(label)}
            if len(originals) < 2:
                raise InputError(f"`labels` has {len(originals)} classes; give examples of at least two.")
            pairs = zip(names, labels, strict=True)
            examples = {name: Answer(str(label), "example") for name, label in pairs if not is_missing(label)}
            collection, in_memory = Collection([examples], [*names, *pool], Path()), in_memory | more
        self.adopt(Session.of(collection, self.source, self.device, in_memory))
        self.classes_ = np.array([originals.get(name, name) for name in self.classes_.tolist()])
        return self

    def adopt(self, session: Session) -> Self:
        """Take over what labelling a collection has learned."""
        if not (fitted := session.labelling.fitted):
            raise InputError("A classifier needs two classes; give examples of at least two, or their names.")
        self.readout, self.levels = distil(fitted), session.embedded.levels
        self.classes_ = np.array(session.labelling.classes)
        return self

    def predict_proba(self, images: Images) -> np.ndarray:
        """Return `[images, classes]`, with NaN for an unreadable file. A folder's images come in order of path."""
        names, in_memory = named_images(images, "images")
        with open_cache(None if in_memory else self._fitted().source.cache_name) as cache:
            embedded, probabilities = self._fitted().apply({name: in_memory.get(name, name) for name in names}, cache)
        return _in_order(probabilities, embedded, names)

    def predict(self, images: Images) -> np.ndarray:
        """Return the class of each image in folders, files, Pillow images or arrays. An unreadable one has None."""
        probabilities = self.predict_proba(images)
        best, unreadable = self.classes_[probabilities.argmax(1)], np.isnan(probabilities[:, 0])
        return np.where(unreadable, np.array(None), best) if unreadable.any() else best

    def apply(self, images: dict[str, Item], cache: Cache) -> tuple[Embedded, np.ndarray]:
        """Return the distinct images among `images`, and their probabilities.

        Close calls are embedded again in float32, so that a label does not depend on the machine's precision.
        """
        embedded = embed_files(self.source, images, cache, self.device, self.levels)
        logits = self.readout(torch.from_numpy(embedded.vectors).view(len(embedded.keys), self.readout.centre.shape[1]))
        is_close, fingerprint = (-logits.topk(2).values.diff()[:, 0] < CLOSE_CALL).tolist(), cache.fingerprint
        is_exact = from_main(lambda: fingerprint == self.source.fingerprint)
        if not is_exact and (
            close := {name: images[name] for name, index in embedded.indices.items() if is_close[index]}
        ):
            log.info("Close calls are checked in float32.")
            exact = embed_files(self.source, close, cache, self.device, self.levels, exact=True)
            indices = {exact.indices[name]: embedded.indices[name] for name in close}
            logits[list(indices.values())] = self.readout(torch.from_numpy(exact.vectors[list(indices)]))
            cache.fingerprint = fingerprint
        return embedded, logits.softmax(1).numpy()

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write one `.safetensors` file, with the encoder in it, which `tpn.load` and `tpn-predict --model` read."""
        model, source = _Model(self), self.source
        model.encoder.levels = self.levels
        about: dict[str, Any] = {
            "class_names": self.classes_.tolist(),
            "cache_name": source.cache_name,
            "encoder_fingerprint": source.fingerprint,
        }
        about["config"] = {"mixed_precision": source.trained_in_bfloat16}
        write_model(check_new(path, ".safetensors", overwrite), CLASSIFIER, model, model.encoder, about)

    def export(self, path: str | Path, overwrite: bool = False) -> None:
        """Write an `.onnx` file, from uint8 `[images, size, size, channels]` to probabilities."""
        from tpn.predict.export import write_onnx

        write_onnx(check_new(path, ".onnx", overwrite), model := _Model(self), model.encoder, self.classes_.tolist())

    def _fitted(self) -> Self:
        if not hasattr(self, "readout"):
            raise InputError("The classifier has not been fitted; call its fit first, or use tpn.load.")
        return self


def load(path: str | os.PathLike[str], device: str | None = None, encoder: nn.Module | None = None) -> Classifier:
    """Return a saved classifier, or that of a flat run. It needs no network and none of its images.

    Args:
        path: A file that `Classifier.save` or `tpn-predict --save` wrote, or a run of `python -m tpn.flat`.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.
        encoder: If the classifier was made with a module of your own, one like it. Its weights come from the file.

    Example:
        >>> tpn.load("animals.safetensors").predict("new.jpg")
        array(['cat'], dtype='<U3')
    """
    if encoder is not None:
        register(encoder)
    classifier = Classifier(Path(path).expanduser().resolve(), device=device)
    file = classifier.source.file
    if not file or file.about["track"] not in (CLASSIFIER, FLAT):
        raise InputError(f"{path} is a few-shot model, which has no classes; give it as `encoder`, with some examples.")
    if file.needs_users_code:
        classifier.source.checked_encoder()  # so that missing code is reported here
    weights = file.weights(r"head\.") or _flat_head(file)
    classifier.readout = Readout(weights["centre"].shape[1], len(weights["bias"]), len(weights["anchors"]))
    file.fill(classifier.readout, weights)
    classifier.classes_, classifier.levels = np.array(file.about["class_names"]), file.about["levels"]
    return classifier


def embed_images(source: EncoderSource, images: Images, device: torch.device) -> np.ndarray:
    """Return `[images, dim]` in the order given, with NaN for a file that cannot be read."""
    names, in_memory = named_images(images, "images")
    with open_cache(None if in_memory else source.cache_name) as cache:
        embedded = embed_files(source, {name: in_memory.get(name, name) for name in names}, cache, device)
    return _in_order(embedded.vectors, embedded, names)


def _in_order(rows: np.ndarray, embedded: Embedded, names: list[str]) -> np.ndarray:
    """From a row for each distinct image to one for each name."""
    return np.pad(rows, [(0, 1), (0, 0)], constant_values=np.nan)[[embedded.indices.get(name, -1) for name in names]]


class _Model(nn.Module):
    """From uint8 `[images, size, size, channels]` to probabilities."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.encoder, self.head = classifier._fitted().source.checked_encoder().cpu(), classifier.readout

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(as_batch(images)))
        return logits.softmax(1)


def _flat_head(file: ModelFile) -> dict[str, Tensor]:
    """Return the mean of the networks' linear layers, as one layer on their vectors side by side."""
    layers = [file.weights(rf"networks\.{number}\.linear\.") for number in range(file.about["networks"])]
    weight = torch.cat([layer["weight"] for layer in layers], 1) / len(layers)
    bias = torch.stack([layer["bias"] for layer in layers]).mean(0)
    return {"weight": weight, "bias": bias, "centre": 0 * weight[:1], "anchors": weight[:0]}


def _paths(given: Any) -> Sequence[str | Path]:
    paths = [given] if isinstance(given, str | Path) else list(given)
    if not all(isinstance(path, str | Path) for path in paths):
        raise InputError("Images that are not in class folders or a table need their `labels`.")
    return paths
