"""A trained classifier, and its file."""

from dataclasses import asdict
from pathlib import Path

from episodes.errors import InputError
from episodes.store import Store
from tpn.flat.classifier import Classifier
from tpn.flat.config import FlatConfig
from tpn.recipes import build
from tpn.runner.device import seeded
from tpn.runner.model_file import model_path, read_about, read_weights, write_model

TRACK = "flat"


def new_classifier(config: FlatConfig, channels: int, classes: int, networks: int) -> Classifier:
    assert config.size
    with seeded(config.seed, "weights"):
        return Classifier(config.network, channels, config.size, classes, networks)


def save_classifier(config: FlatConfig, store: Store, model: Classifier, path: Path) -> None:
    about = {
        "track": TRACK,
        "config": asdict(config),
        "channels": store.channels,
        "class_names": store.class_names,
        "levels": store.levels,
        "networks": len(model.networks),
    }
    write_model(path, model.state_dict(), about)


def load_classifier(run: str | Path) -> tuple[Classifier, list[str]]:
    """A run's model, on the CPU and in evaluation mode, and its classes' names."""
    path = model_path(run)
    about = read_about(path)
    if about.get("track") != TRACK:
        raise InputError(f"{path} is not a classifier; name a run of python -m tpn.flat.")
    config = build(FlatConfig, {key: about["config"][key] for key in ("network", "size")})
    model = new_classifier(config, about["channels"], len(about["class_names"]), about["networks"])
    model.load_state_dict(read_weights(path))
    return model.eval(), about["class_names"]
