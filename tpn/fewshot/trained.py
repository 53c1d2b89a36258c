"""A trained model with its history, and its file."""

import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch

from episodes.errors import InputError
from episodes.reading.depth import Levels
from episodes.seen import Seen
from tpn.fewshot.authors import SUFFIX, for_rgb, read_authors
from tpn.fewshot.config import TrainConfig
from tpn.fewshot.model import TPN
from tpn.recipes import build
from tpn.runner.device import seeded
from tpn.runner.folder import MODEL, RUNS
from tpn.runner.model_file import model_path, read_about, read_weights, write_model

log = logging.getLogger(__name__)

TRACK = "fewshot"


@dataclass(frozen=True, eq=False)
class Trained:
    model: TPN
    config: TrainConfig
    channels: int
    fingerprint: str
    """Of the store that it trained on."""
    seen: dict[str, Seen]
    """For `train` and `val`."""
    levels: Levels = field(default_factory=dict)
    """How its images of over 8 bits were scaled."""

    def save(self, path: Path) -> None:
        hashes = {f"seen.{split}": torch.from_numpy(seen.hashes) for split, seen in self.seen.items()}
        about = {
            "track": TRACK,
            "config": asdict(self.config),
            "channels": self.channels,
            "levels": self.levels,
            "fingerprint": self.fingerprint,
            "seen": {split: seen.class_names for split, seen in self.seen.items()},
        }
        write_model(path, self.model.state_dict() | hashes, about)

    @classmethod
    def load(cls, run: str | Path, data: str | None = None) -> "Trained":
        """From a run's folder or its model file: on the CPU, in evaluation mode.

        The `data` that it is for may tell in which order a checkpoint of the TPN authors expects its colours.
        """
        path = model_path(run)
        if path.suffix == SUFFIX:
            return cls._load_authors(path, data)
        about = read_about(path)
        if about.get("track") != TRACK:
            raise InputError(f"{path} is not a few-shot model; give `run` one that tpn-train made.")
        try:
            tensors, config = read_weights(path), build(TrainConfig, about["config"])
            seen = {split: Seen(names, tensors.pop(f"seen.{split}").numpy()) for split, names in about["seen"].items()}
            model = new_model(about["channels"], config)
            model.load_state_dict(tensors)
            return cls(model.eval(), config, about["channels"], about["fingerprint"], seen, about.get("levels", {}))
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{path} lacks part of its model; restore it from a copy, or train again.") from error

    @classmethod
    def _load_authors(cls, path: Path, data: str | None) -> "Trained":
        weights, config = read_authors(path)
        model = new_model(3, config)
        try:
            model.load_state_dict(for_rgb(weights, path, data))
        except (KeyError, RuntimeError) as error:
            raise InputError(
                f"{path} does not hold the weights of the authors' TPN; give `run` one that does."
            ) from error
        log.warning("%s does not record its training classes, so make sure that the data is new to it.", path.name)
        nothing = Seen([], np.empty(0, np.int64))
        return cls(model.eval(), config, 3, "", {"train": nothing, "val": nothing})


def new_model(channels: int, config: TrainConfig) -> TPN:
    with seeded(config.seed, "weights"):
        return TPN(channels, config.model)


def newest_run() -> Path:
    for path in sorted(RUNS.glob(f"**/{MODEL}"), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        with suppress(InputError):  # another program's model
            if read_about(path).get("track") == TRACK:
                log.info("Using the newest run, %s.", path.parent)
                return path.parent
    raise InputError(f"There is no trained few-shot run under {RUNS}/; run tpn-train first, or name one with `run`.")
