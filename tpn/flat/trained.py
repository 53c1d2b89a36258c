"""A flat run's model, and its file."""

from dataclasses import asdict
from pathlib import Path

from episodes.errors import InputError
from tpn.encoders.model_file import FLAT, ModelFile, write_model
from tpn.flat.config import FlatConfig, NetworkConfig
from tpn.flat.model import FlatModel, Network
from tpn.runner.device import seeded


def save_model(config: FlatConfig, class_names: list[str], model: FlatModel, path: Path, **about: str) -> None:
    run = {"config": asdict(config), "class_names": class_names, "networks": len(model.networks)}
    write_model(path, FLAT, model, model.networks[0].encoder, run | about)


def load_classifier(run: str | Path) -> tuple[FlatModel, list[str]]:
    """Return a flat run's own module, which takes images in 0..1, and its classes' names. `tpn.load` takes files."""
    file = ModelFile.read(run)
    if file.about["track"] != FLAT:
        raise InputError(f"{file.path} is not a flat run; name one of python -m tpn.flat.")
    config, class_names = NetworkConfig(**file.about["config"]["network"]), file.about["class_names"]
    with seeded(0, "weights"):
        model = FlatModel(
            config, (Network(file.encoder(each), len(class_names)) for each in range(file.about["networks"]))
        )
    file.fill(model, file.weights("(?=networks)"))
    return model.eval(), class_names
