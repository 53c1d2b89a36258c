"""Pretrained networks, through timm."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from episodes.errors import InputError
from tpn.encoders.config import Architecture

try:
    import timm
    from timm.models._hub import load_model_config_from_hf, load_model_config_from_path
except RuntimeError as error:  # as from PyPI's torchvision beside the CPU build of torch
    raise InputError(
        f"timm cannot be loaded ({error}); install torch and torchvision together, as pytorch.org shows."
    ) from error

LARGEST_OWN_SIZE, USUAL_SIZE = 384, 224
# By the tag of the weights. timm pools these otherwise than their authors do.
POOLING = {"mae": "avg", "mim_in22k": "avg", "mim_m38m": "avg", "lvd1689m": "token", "sat493m": "token"}


class TimmNetwork(nn.Module):
    """Turns grey or colour images of any size, in 0..255, into vectors. `weights` names pretrained ones to load."""

    def __init__(self, architecture: Architecture, weights: str | None = None) -> None:
        super().__init__()
        options, self.size = architecture.options, architecture.size
        self.mean, self.deviation = (
            nn.Buffer(255 * torch.tensor(options[each])[:, None, None], persistent=False) for each in ("mean", "std")
        )
        if not timm.is_model(architecture.name):
            raise InputError(f"This timm has no architecture {architecture.name}; upgrade timm.")
        with _blaming(weights or architecture.name, self.size):
            self.model: Any = timm.create_model(weights or architecture.name, bool(weights), **options["arguments"])
        if options["pool"] and self.model.global_pool in ("avg", "token"):
            self.model.global_pool = options["pool"]
        if type(self.model) is timm.models.VisionTransformer and self.model.global_pool == "token":
            # Only the class token is read, so the last perceptron can skip the others.
            last: Any = self.model.blocks[-1]
            last.mlp.register_forward_pre_hook(_first_token)

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2] != self.size:
            images = F.interpolate(images, (self.size, self.size), mode="bicubic", antialias=True).clamp(0, 255)
        vectors: Tensor = self.model((images - self.mean) / self.deviation)
        return vectors


def timm_architectures(name: str, size: int | None) -> list[Architecture]:
    """Describe a pretrained model at `size`, or else at its usual size and then at its own, which some insist on."""
    about, architecture, arguments = _config(name)
    own, tag = about["input_size"][-1], about.get("tag") or ""
    usual = own if own <= LARGEST_OWN_SIZE else USUAL_SIZE
    # CLIP's last layer is no classifier, but the projection that it was trained through.
    is_clip = "clip" in f"{architecture}.{tag}" and "ft_" not in tag
    arguments |= {"num_classes": about["num_classes"] if is_clip else 0}
    options = {"mean": list(about["mean"]), "std": list(about["std"]), "pool": POOLING.get(tag)}
    return [
        Architecture(
            architecture,
            side,
            about["input_size"][0],
            options | {"arguments": arguments | ({"img_size": side} if about.get("fixed_input_size") else {})},
        )
        for side in dict.fromkeys([size] if size else [usual, own])
    ]


class WrongSize(InputError):
    """The model cannot be built for images of that size."""


def _config(name: str) -> tuple[dict[str, Any], str, dict[str, Any]]:
    source, _, place = name.partition(":")
    if source in ("hf-hub", "hf_hub", "local-dir"):
        with _blaming(name):
            read = load_model_config_from_path if source == "local-dir" else load_model_config_from_hf
            about, architecture, arguments = read(place)
        return timm.models.PretrainedCfg().to_dict() | about, architecture, arguments
    if place or not timm.is_model_pretrained(name):
        names = timm.list_pretrained() if "." in name else timm.list_models()
        close = [each for each in names if name in each] or difflib.get_close_matches(name, names, 1, 0.5)
        remedy = f"did you mean {close[0]}?" if close else "timm.list_pretrained() gives the names."
        remedy = f"give the file as {name}.py." if Path(f"{name}.py").is_file() else remedy
        raise InputError(f"There is no run at {name}, and timm has no pretrained model of that name; {remedy}")
    return timm.get_pretrained_cfg(name).to_dict(), name.partition(".")[0], {}  # type: ignore[union-attr]


@contextmanager
def _blaming(name: str, size: int | None = None) -> Iterator[None]:
    """Tell a model that cannot be built from one that cannot be fetched."""
    try:
        yield
    except Exception as error:  # The hub's client raises those of its own HTTP library.
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".:")
        is_ours = isinstance(error, AssertionError | LookupError | RuntimeError | TypeError | ValueError)
        if is_ours and size and not isinstance(error, OSError):
            raise WrongSize(
                f"{name} cannot take images of {size} px ({reason}); give another `size`, or none."
            ) from error
        if is_ours or name.startswith("local-dir:"):
            raise InputError(
                f"{name} is not a model that timm saved ({reason}); check its config.json and weights."
            ) from error
        raise InputError(
            f"Could not load {name} from the Hugging Face Hub ({reason}); connect to the internet for its first use, "
            "copy the hub's cache here and set HF_HOME, or give `encoder` a model of your own."
        ) from error


def _first_token(_: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    return inputs[0][:, :1]
