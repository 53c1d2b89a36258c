"""The TPN authors' checkpoints, `TPN_<step>_model.t7`: bare state dicts, for 84 px colour images in 0..255."""

import logging
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from episodes.cards import all_cards
from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.reading.pickles import PlainUnpickler

log = logging.getLogger(__name__)

SUFFIX = ".t7"
IMAGENET_COLOUR = (121, 115, 103)  # the mean red, green and blue
DAMAGED = (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, LookupError, TypeError, ValueError)
STORAGES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "LongStorage": "<i8"}


def our_name(name: str) -> str:
    """From the authors' name of a weight."""
    name = name.replace("relation.fc3", "scale.4").replace("relation.fc4", "scale.6").replace("relation", "scale")
    return re.sub(r"layer(\d)\.([01])", lambda match: f"{int(match[1]) - 1}.{('conv', 'norm')[int(match[2])]}", name)


def read_authors(path: Path, data: str | None = None) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the weights and the header of a model file of format 1. The checkpoint does not say what it trained on."""
    try:
        state = torch.load(path, "cpu", weights_only=True) if zipfile.is_zipfile(path) else load_unzipped(path)
        weights = {our_name(name): tensor for name, tensor in state.items()}
    except DAMAGED as error:
        raise InputError(f"{path} is damaged or names code to run; use a checkpoint of plain weights.") from error
    if not weights.keys() >= {"encoder.0.conv.weight", "encoder.0.conv.bias", "encoder.0.norm.running_mean"}:
        raise InputError(f"{path} does not hold the weights of the authors' TPN; use a checkpoint that does.")
    log.warning("%s does not record its training classes, so make sure that the data is new to it.", path.name)
    model = {"encoder": "conv4", "pooling": "flat", "bounded_sigma": False, "alpha": float(weights.pop("alpha", 0.99))}
    about = {"format": 1, "track": "fewshot", "channels": 3, "fingerprint": "", "seen": {}}
    return _for_rgb(weights, path, data), about | {"config": {"data": "", "size": 84, "model": model}}


def _for_rgb(weights: dict[str, Tensor], path: Path, data: str | None) -> dict[str, Tensor]:
    """Return the weights for RGB images. The authors' loader of tieredImageNet gives BGR.

    The first BatchNorm's running mean tells the mean colour that the model saw, and ImageNet's has more red than blue.
    If that is not like ImageNet's either way round, the data or the file's path decides.
    """
    first = weights["encoder.0.conv.weight"].double()
    seen = (weights["encoder.0.norm.running_mean"] - weights["encoder.0.conv.bias"]).double()
    colour = torch.linalg.lstsq(first.sum((2, 3)), seen[:, None]).solution[:, 0]
    rgb, bgr = (float((each - torch.tensor(IMAGENET_COLOUR)).std()) for each in (colour, colour.flip(0)))
    if min(rgb, bgr) < 4 and 90 < colour.mean() < 135:
        is_bgr = bgr < rgb
    else:
        names = set(open_store(data, 84, 3).class_names) if data else set()
        tiered, mini = (all_cards()[name].class_names for name in ("tieredimagenet", "miniimagenet"))
        is_bgr = "tiered" in f"{path.parent.name} {Path(data or '').name}".lower() or (
            names <= tiered and not names <= mini
        )
    if is_bgr:
        log.info("%s is taken to be for tieredImageNet, which the authors' code reads as BGR.", path.name)
    return weights | {"encoder.0.conv.weight": first.flip(1).float()} if is_bgr else weights


def load_unzipped(path: Path) -> dict[str, Tensor]:
    """The format before PyTorch 1.6, which 2.16 reads only by running the file's code: five pickles, then numbers."""
    with path.open("rb") as file:
        _magic, _protocol, _system, views, keys = (_Views(file, encoding="latin1").load() for _ in range(5))
        kinds, storages = {key: kind for (kind, key), *_ in views.values()}, {}
        for key in keys:
            size = int.from_bytes(file.read(8), "little") * np.dtype(kinds[key]).itemsize
            content = file.read(min(size, path.stat().st_size))
            storages[key] = torch.from_numpy(np.frombuffer(content, kinds[key]).copy())
    return {name: storages[key].as_strided(shape, steps, at) for name, ((_, key), at, shape, steps) in views.items()}


class _Views(PlainUnpickler):
    """Gives each tensor as its storage's type and key, its offset, its shape and its strides."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch._utils" and name.startswith("_rebuild_tensor"):
            return lambda *view: view[:4]
        return STORAGES[name] if module in ("torch", "torch.cuda") else super().find_class(module, name)

    def persistent_load(self, pid: Any) -> Any:
        return pid[1:3]
