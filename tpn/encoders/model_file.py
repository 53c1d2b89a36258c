"""The one model file, of few-shot runs, flat runs and classifiers: weights, with JSON in the header."""

import json
import logging
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from episodes.errors import InputError
from episodes.files import digest, replacing
from episodes.seen import Seen
from tpn.encoders import authors
from tpn.encoders.config import Architecture
from tpn.encoders.encoder import Encoder
from tpn.plugins import code_fingerprint, first_edited, is_users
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
    tensors: dict[str, Tensor]
    fingerprint: str

    @classmethod
    def read(cls, run: str | Path, data: str | None = None) -> "ModelFile":
        """Read a run's model, or a model's file. `data` may tell the colour order of a `.t7` checkpoint."""
        path = Path(run).expanduser()
        if path.is_dir() and not (path := path / MODEL).is_file():
            inner = min(path.parent.glob(f"*/seed-*/{MODEL}"), default=None)  # as in a comparison's folder
            remedy = (
                f"one of its runs, such as {inner.parent}" if inner else "a run that has reached its first validation"
            )
            raise InputError(f"{path.parent} holds no {MODEL}; name {remedy}.")
        if not path.exists():
            raise InputError(f"There is nothing at {path}; name a run's folder or a model's file.")
        if path.suffix == authors.SUFFIX:
            tensors, about = authors.read_authors(path, data)
            fingerprint = digest(*(tensor.numpy().tobytes() for tensor in tensors.values()))
        else:
            tensors, about, fingerprint = _read_ours(path)
        if about["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer tpn; upgrade tpn to read it.")
        if about["format"] == 1:
            tensors, about = renamed_from_format_1(tensors), _from_format_1(about)
        return cls(path, about, tensors, fingerprint)

    @property
    def architecture(self) -> Architecture:
        """That of the encoder. A flat run of several networks has them side by side."""
        own, count = Architecture(**self.about["architecture"]), self.about.get("networks", 1)
        if count == 1:
            return own
        return Architecture("side by side", own.size, own.channels, {"each": [asdict(own)] * count})

    @property
    def needs_users_code(self) -> bool:
        return is_users(self.about["architecture"]["name"])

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
        code = code_fingerprint(self.about["architecture"]["name"], *self.about.get("plugins", []))
        if edited := first_edited(self.about.get("code", {}), code):
            log.warning("%s has been edited since %s was trained, so its results may differ.", edited, self.path)
        architecture = self.architecture if network is None else Architecture(**self.about["architecture"])
        weights = self.weights(rf"(networks\.{network or 0}\.)?encoder\.")
        if network is None and self.about.get("networks", 1) > 1:
            weights = self.weights(r"networks\.(?=\d+\.encoder\.)")
            weights = {f"network.{name.replace('.encoder.', '.', 1)}": each for name, each in weights.items()}
        with seeded(0, "weights"):
            encoder = Encoder(architecture)
        self.fill(encoder, weights)
        encoder.levels, encoder.pretraining, encoder.seen = self.about["levels"], self.about["pretraining"], self.seen
        return encoder.eval()


def _read_ours(path: Path) -> tuple[dict[str, Tensor], dict[str, Any], str]:
    """Read the file once and whole, since a run that is still training may replace it at any moment."""
    content = path.read_bytes()
    try:
        tensors = load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return tensors, json.loads(header["__metadata__"]["tpn"]), digest(content)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a tpn model; name a run's folder or a .safetensors file of tpn's.") from error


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
