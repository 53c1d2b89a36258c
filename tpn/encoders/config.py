"""Describing an encoder. Imports no torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tpn.plugins import is_users

DEFAULT_ENCODER = "vit_small_patch14_dinov2.lvd142m"
BUILT_IN = ("conv4", "resnet12", "fast", "small_cnn", "wrn_28_2", "cnn13")
Pooling = Literal["flat", "mean", "covariance"]
Sigma = Literal["free", "bounded"] | None


@dataclass(frozen=True)
class Architecture:
    """All that is needed to build an encoder again, apart from its weights."""

    name: str
    """A built-in network, a user's file or object, or one of timm's architectures."""
    size: int
    channels: int
    options: dict[str, Any] = field(default_factory=dict)
    """The network's arguments, and any `zca` filter, or `mean` and `deviation` of pixels in 0..1, for its input."""
    pooling: Pooling = "flat"
    """How maps become a vector. `flat` keeps every number; the others are followed by whitening."""
    sigma: Sigma = None
    """Whether it learns a σ for each image, and whether that is held near the size of the features."""
    extra_views: list[dict[str, Any]] = field(default_factory=list)
    """The `crop`, `size` and `mirror` of each view that is averaged with the image, outside training."""


def kind_of(name: str) -> Literal["built-in", "code", "model", "timm"]:
    """Tell what an encoder's name means. A path that exists wins over a name of timm's."""
    if name in BUILT_IN or is_users(name):
        return "built-in" if name in BUILT_IN else "code"
    is_path = Path(name).expanduser().exists() or name.endswith((".safetensors", ".t7"))
    return "model" if is_path or (len(Path(name).parts) > 1 and not name.startswith(("hf", "local-dir:"))) else "timm"


def absolute_name(name: str) -> str:
    """Return the name in a form that means the same from any folder."""
    prefix = "local-dir:" * name.startswith("local-dir:")
    is_path = prefix or name.endswith(".py") or kind_of(name) == "model"
    return prefix + str(Path(name.removeprefix(prefix)).expanduser().resolve()) if is_path else name
