"""The one model file, of few-shot runs, flat runs and classifiers: weights, with JSON in the header."""

import json
import logging
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor, nn

from episodes.errors import InputError
from episodes.files import digest, replacing
from episodes.seen import Seen
from tpn.encoders import authors
from tpn.encoders.config import Architecture
from tpn.encoders.encoder import Encoder
from tpn.plugins import code_fingerprint
from tpn.runner.device import seeded
from tpn.runner.folder import MODEL

log = logging.getLogger(__name__)

FORMAT = 2
FEWSHOT, FLAT, CLASSIFIER = "fewshot", "flat", "classifier"


def write_model(path: Path, track: str, model: nn.Module, encoder: Encoder, about: dict[str, Any]) -> None:
    """Save the weights of `model`, and what is needed to build its `encoder` again."""
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in model.state_dict().items()}
    tensors |= {f"seen.{split}": torch.from_numpy(seen.hashes.copy()) for split, seen in encoder.seen.items()}
    about = about | {
        "format": FORMAT,
        "track": track,
        "architecture": asdict(encoder.architecture),
        "levels": encoder.levels,
        "pretraining": encoder.pretraining,
        "seen": {split: seen.class_names for split, seen in encoder.seen.items()},
        "code": code_fingerprint(encoder.architecture.name, *about.get("plugins", [])),
    }
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, {"tpn": json.dumps(about)}))


@dataclass(frozen=True, eq=False)
class ModelFile:
    path: Path
    about: dict[str, Any]
    converted: dict[str, Tensor] | None = None
    """The weights of a file that is not ours."""

    @classmethod
    def read(cls, run: str | Path, data: str | None = None) -> "ModelFile":
        """Read the header of a run's model, or of a file. `data` may tell the colour order of a `.t7` checkpoint."""
        path = Path(run).expanduser()
        if path.is_dir() and not (path := path / MODEL).is_file():
            raise InputError(f"{path.parent} holds no {MODEL}; name a run that has reached its first validation.")
        if not path.exists():
            raise InputError(f"There is nothing at {path}; name a run's folder or a model's file.")
        if path.suffix == authors.SUFFIX:
            weights, about = authors.read_authors(path, data)
            return cls(path, _from_format_1(about), weights)
        try:
            with safe_open(path, "pt") as file:
                about = json.loads((file.metadata() or {})["tpn"])
            if about["format"] <= FORMAT:
                return cls(path, about if about["format"] == FORMAT else _from_format_1(about))
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is not a tpn model; name a run's folder or a .safetensors file of tpn's."
            ) from error
        raise InputError(f"{path} was written by a newer tpn; upgrade tpn to read it.")

    @property
    def architecture(self) -> Architecture:
        """That of the encoder. A flat run of several networks has them side by side."""
        own, copies = Architecture(**self.about["architecture"]), self.about.get("networks", 1)
        return (
            own
            if copies == 1
            else Architecture("side by side", own.size, own.channels, {"each": [asdict(own)] * copies})
        )

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.path.read_bytes(), *(each.numpy().tobytes() for each in (self.converted or {}).values()))

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        # Not mapped: Windows would not let a run that is still training replace the file.
        tensors = self.converted or load(self.path.read_bytes())
        return renamed_from_format_1(tensors) if self.about["format"] == 1 else tensors

    @property
    def seen(self) -> dict[str, Seen]:
        hashes = {split: self.tensors.get(f"seen.{split}", np.empty(0, np.int64)) for split in self.about["seen"]}
        return {split: Seen(names, np.asarray(hashes[split])) for split, names in self.about["seen"].items()}

    def weights(self, pattern: str) -> dict[str, Tensor]:
        """Return the tensors whose names begin with `pattern`, without that beginning."""
        return {name[match.end() :]: each for name, each in self.tensors.items() if (match := re.match(pattern, name))}

    def fill(self, module: nn.Module, weights: dict[str, Tensor]) -> None:
        try:
            module.load_state_dict(weights)
        except RuntimeError as error:
            reason = " ".join(str(error).split()[6:])[:200]
            raise InputError(
                f"{self.path} does not fit its model ({reason}); restore it or its code from a copy."
            ) from error

    def encoder(self, network: int | None = None) -> Encoder:
        """Build the encoder, on the CPU and in evaluation mode. Of a flat run, that of one `network` or of all."""
        now, count = (
            code_fingerprint(self.about["architecture"]["name"], *self.about.get("plugins", [])),
            self.about.get("networks", 1),
        )
        if edited := [name for name, saved in self.about.get("code", {}).items() if now.get(name, saved) != saved]:
            log.warning("%s has been edited since %s was trained, so its results may differ.", edited[0], self.path)
        with seeded(0, "weights"):
            encoder = Encoder(Architecture(**self.about["architecture"]) if network is not None else self.architecture)
        if network is None and count > 1:
            weights = {
                f"network.{n}.{name}": each
                for n in range(count)
                for name, each in self.weights(rf"networks\.{n}\.encoder\.").items()
            }
        else:
            weights = self.weights(rf"(networks\.{network or 0}\.)?encoder\.")
        self.fill(encoder, weights)
        encoder.levels, encoder.pretraining, encoder.seen = self.about["levels"], self.about["pretraining"], self.seen
        return encoder.eval()


def _from_format_1(about: dict[str, Any]) -> dict[str, Any]:
    config = about["config"]
    shape = config["size"], about["channels"]
    if about["track"] == FLAT:
        architecture = Architecture(config["network"]["name"], *shape, {"width": config["network"]["width"]})
        about = about | {"seen": {"train": about["class_names"]}}
    else:
        model = config["model"]
        is_bounded = model["bounded_sigma"] or model["pooling"] != "flat"
        architecture = Architecture(model["encoder"], *shape, {}, model["pooling"], "bounded" if is_bounded else "free")
    return {"architecture": asdict(architecture), "levels": {}, "pretraining": ""} | about


def renamed_from_format_1(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """In format 1 the encoder's parts stood beside the head, and a flat network ended in its linear layer."""
    last = max((int(name.split(".")[2]) for name in tensors if name.startswith("networks.")), default=0)
    changes = {
        r"^encoder\.": "encoder.network.",
        r"^(scale|pooling|whitening)\.": r"encoder.\1.",
        rf"^(networks\.\d+)\.{last}\.": r"\1.linear.",
        r"^(networks\.\d+)\.(?=\d)": r"\1.encoder.network.",
    }
    for old, new in changes.items():
        tensors = {re.sub(old, new, name): tensor for name, tensor in tensors.items()}
    return tensors
