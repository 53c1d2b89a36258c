"""Settings that every run has. Imports no torch."""

from dataclasses import dataclass, field
from typing import Literal

from episodes.config import check_range
from episodes.errors import InputError

RUN_FORMAT = 2  # In format 1, the flat track split its data without regard to near-duplicates.


@dataclass
class Optimiser:
    """The optimiser and its schedule."""

    name: Literal["adam", "muon", "sgd", "nesterov"] = "adam"
    """`muon` is for the large weight matrices; Adam takes the rest at the same rate."""
    lr: float = 1e-3
    weight_decay: float = 0.0
    """Not on biases or BatchNorm. Decoupled for adam and muon."""
    schedule: Literal["linear", "cosine", "fixmatch", "halving", "constant"] = "linear"
    """`linear` and `cosine` fall to zero; `fixmatch` is cos(7πt / 16); `halving` halves after each tenth."""
    warmup: float = 0.0
    """The share of the phase over which the rate rises."""

    def __post_init__(self) -> None:
        check_range(self, 0, names="lr weight_decay")
        check_range(self, 0, 1, names="warmup")


@dataclass
class ExtraView:
    """A fixed view of an image. A trained encoder averages its vectors over these and the image itself."""

    crop: float = 0.0
    """The share of the side that is cut off around the middle."""
    scale: float = 1.0
    """The view's size as a share of the image's. An encoder that takes only one size gets that."""
    mirror: bool = False
    """Mirror it, if the run's augmentation may."""

    def __post_init__(self) -> None:
        check_range(self, 0, 0.9, names="crop")
        check_range(self, 0.1, 2, names="scale")


@dataclass
class RunConfig:
    format: int = RUN_FORMAT
    """The version of the run folder's format."""
    data: str = ""
    """A data set's name or a path."""
    steps: int = 1000
    """Optimiser steps in the whole run. Every phase and schedule scales with it."""
    seed: int = 0
    """Fixes the initial weights and every random draw."""
    validate_every: int = 500
    """Steps between validations. The end of each phase has one too."""
    size: int | None = None
    """The side in pixels that images are resized to. By default their own, up to 84."""
    label_column: str | None = None
    """The column of a table that holds the labels, where that is in doubt; or folder, for the folders' names."""
    mirror: bool | None = None
    """Whether augmentation mirrors images. By default only where the data set's card says that it keeps the class."""
    zca: bool = False
    """Whiten a built-in network's input, by a fixed 3×3 filter that is measured on the training images."""
    extra_views: list[ExtraView] = field(default_factory=list)
    """Once trained, the encoder averages each image's vector with those of these views."""
    mixed_precision: bool | None = None
    """Train the encoder in bfloat16. By default where the CPU or GPU has it. A run records the choice."""
    tensorboard: bool = False
    """Log to TensorBoard too, in the run's folder."""

    def __post_init__(self) -> None:
        if self.format > RUN_FORMAT:
            raise InputError("The config was written by a newer tpn; upgrade tpn to use it.")
        check_range(self, 1, names="steps validate_every")
        check_range(self, 0, names="seed")

    @property
    def encoder_name(self) -> str:
        raise NotImplementedError
