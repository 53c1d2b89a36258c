"""The TPN authors' checkpoints, `TPN_<step>_model.t7`: bare state dicts, for 84 px colour images in 0..255."""

import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from episodes.errors import InputError
from episodes.reading.pickles import PlainUnpickler
from tpn.fewshot.config import ModelConfig, TrainConfig

SUFFIX = ".t7"
DAMAGED = (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, LookupError, TypeError, ValueError)
STORAGES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "LongStorage": "<i8"}


def our_name(name: str) -> str:
    """From the authors' name of a weight."""
    name = name.replace("relation.fc3", "scale.4").replace("relation.fc4", "scale.6").replace("relation", "scale")
    return re.sub(r"layer(\d)\.([01])", lambda match: f"{int(match[1]) - 1}.{('conv', 'norm')[int(match[2])]}", name)


def read_authors(path: Path) -> tuple[dict[str, Tensor], TrainConfig]:
    """The weights under our names, and their settings. The file does not say what data it trained on."""
    try:
        state = torch.load(path, "cpu", weights_only=True) if zipfile.is_zipfile(path) else _load_unzipped(path)
        weights = {our_name(name): tensor for name, tensor in state.items()}
    except DAMAGED as error:
        raise InputError(
            f"{path} is damaged or names code to run; give `run` a checkpoint of plain weights."
        ) from error
    alpha = float(weights.pop("alpha", ModelConfig.alpha))
    return weights, TrainConfig(data="", size=84, model=ModelConfig(alpha=alpha))


def _load_unzipped(path: Path) -> dict[str, Tensor]:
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
