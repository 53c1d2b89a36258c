"""`model.safetensors`: weights, with all that is needed to use them as JSON in the header."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from episodes.errors import InputError
from episodes.files import replacing
from tpn.runner.folder import MODEL

FORMAT = 1


def write_model(path: Path, tensors: dict[str, Tensor], about: dict[str, Any]) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, {"tpn": json.dumps({"format": FORMAT} | about)}))


def read_weights(path: Path) -> dict[str, Tensor]:
    """Not mapped: Windows would not let a run that is still training replace the file."""
    return load(path.read_bytes())


def model_path(run: str | Path) -> Path:
    path = Path(run).expanduser()
    if path.is_dir() and not (path / MODEL).is_file():
        raise InputError(f"{path} holds no {MODEL}; give `run` a run that has reached its first validation.")
    if not path.exists():
        raise InputError(f"There is nothing at {path}; give `run` a run's folder or its {MODEL}.")
    return path / MODEL if path.is_dir() else path


def read_about(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "pt") as file:
            about: dict[str, Any] = json.loads((file.metadata() or {})["tpn"])
            newer = about["format"] > FORMAT
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a tpn model; give `run` a run's folder or its model.safetensors.") from error
    if newer:
        raise InputError(f"{path} was written by a newer tpn; upgrade tpn to read it.")
    return about
