"""Pretrained encoders, through timm."""

import difflib
from typing import Any

import timm
import torch
from torch import Tensor, nn

from episodes.errors import InputError

LARGEST_OWN_SIZE, USUAL_SIZE = 384, 224
DINOV2_SIZE = 182  # 13 patches a side: about a point less accurate than 16, in two thirds of the time


class Pretrained(nn.Module):
    """From `[images, 3, size, size]` in 0..255 to `[images, dim]`."""

    def __init__(self, name: str, size: int | None = None) -> None:
        super().__init__()
        about = _about(name)
        own = about.input_size[-1]
        self.size: int = size or (DINOV2_SIZE if "dinov2" in name else own if own <= LARGEST_OWN_SIZE else USUAL_SIZE)
        self.mean, self.deviation = (
            nn.Buffer(255 * torch.tensor(each)[:, None, None]) for each in (about.mean, about.std)
        )
        try:
            self.network: Any = _create(name, self.size, about.fixed_input_size)
        except _WrongSize:
            if size or self.size == own:
                raise
            self.size, self.network = own, _create(name, own, about.fixed_input_size)
        if type(self.network) is timm.models.VisionTransformer and self.network.global_pool == "token":
            # Only the class token is read, so the last perceptron can skip the others.
            last: Any = self.network.blocks[-1]
            last.mlp.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])

    def forward(self, images: Tensor) -> Tensor:
        vectors: Tensor = self.network((images - self.mean) / self.deviation)
        return vectors


def _about(name: str) -> Any:
    if not timm.is_model_pretrained(name):
        close = difflib.get_close_matches(name, timm.list_pretrained() if "." in name else timm.list_models(), 1, 0.5)
        remedy = f"did you mean {close[0]}?" if close else "timm.list_pretrained() gives the names."
        raise InputError(f"timm has no pretrained model {name}; {remedy}")
    return timm.get_pretrained_cfg(name)


class _WrongSize(InputError):
    """The model cannot be built for images of that size."""


def _create(name: str, size: int, is_fixed: bool) -> nn.Module:
    try:
        network = timm.create_model(name, pretrained=True, num_classes=0, img_size=size if is_fixed else None)
        network.eval().requires_grad_(False)(torch.zeros(1, 3, size, size))
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        if not isinstance(error, OSError):
            raise _WrongSize(f"{name} cannot take images of {size} px; leave out `size`, or give another.") from error
    except Exception as error:  # the hub's client raises those of its own HTTP library
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(
            f"Could not load {name} from the Hugging Face Hub ({reason}); connect to the internet for its first use, "
            "copy the hub's cache here and set HF_HOME, or give `run` a model of your own."
        ) from error
    return network
