"""Settings of the flat track. Imports no torch."""

from dataclasses import dataclass, field
from typing import Any, Literal

from episodes.config import Augment, check_range
from episodes.errors import InputError
from tpn.encoders.config import BUILT_IN, kind_of
from tpn.plugins import check_name, shipped_names
from tpn.runner.config import Optimiser, RunConfig

SMALLEST_SIZE = 16
METHODS = "tpn.flat.methods"


def method_names() -> list[str]:
    return shipped_names(METHODS)


@dataclass
class NetworkConfig:
    """The network."""

    name: Literal["fast", "small_cnn", "wrn_28_2", "cnn13"] = "fast"
    width: int = 32
    """Of the fast network's first block."""
    growth: list[int] = field(default_factory=lambda: [2, 4, 8])
    """The width of each of its stages, as a multiple of `width`. The last repeats."""
    noise: float = 0.0
    """The deviation of Gaussian noise on the input."""
    standardise: bool = False
    """Give the input a mean of 0 and a deviation of 1, not the range 0..1. Noise and attacks take its units."""
    dropout: bool = True
    """False turns off the dropout of small_cnn and cnn13."""
    shared_statistics: bool = True
    """With several processes, false gives BatchNorm only each one's own images, which is faster."""

    def __post_init__(self) -> None:
        check_range(self, 1, 512, names="width")
        check_range(self, 0, names="noise")
        if not (self.growth and all(1 <= multiple <= 32 for multiple in self.growth)):
            raise InputError(f"growth must be a list of multiples from 1 to 32, such as [3, 8], not {self.growth}.")


@dataclass
class FlatConfig(RunConfig):
    """Train a classifier on a few labelled images and many unlabelled ones."""

    method: str = "dcc"
    """A method's name, or a .py file that defines one."""
    options: dict[str, Any] = field(default_factory=dict)
    """The method's own settings, as in --options.alpha 1."""
    data: str = "digits"
    """A data set's name or a path."""
    encoder: str | None = None
    """In place of network.name: a .py file or a built-in network to train, or a model of timm or a run, frozen."""
    cached_views: int | None = None
    """Freeze the encoder, embed each image and so many strong views of it once, and train on those vectors."""
    finetune: int = 0
    """How many of a trained encoder's last blocks learn. With as many as it has, or more, all of it does."""
    neighbours: int = 0
    """With a trained encoder, the edges of each image in a graph of the pool's vectors. 0 makes no graph."""
    unlabelled: str | None = None
    """More unlabelled images: a folder, or an .npz file."""
    labels: int | float | str | None = None
    """A count (100) or a share (0.1 or 10%). By default all if there are unlabelled images, else 10%."""
    labelled_batch: int | None = None
    """By default the data's labelled share of `unlabelled_batch`, with at least one image a class."""
    unlabelled_batch: int = 128
    """Unlabelled images in a step."""
    labelled_in_pool: bool = True
    """False keeps the labelled images out of the unlabelled batches, unless there are no others."""
    labelled_passes: int | None = None
    """Sets `steps`, unless that is given, to this many passes over the labelled images."""
    unlabelled_passes: int | None = None
    """The same for the unlabelled pool."""
    ramp: float = 0.0
    """The share of the run over which the unlabelled terms rise, as exp(−5 (1 − t)²)."""
    survey: int = 0
    """The steps of a throwaway model on the labels alone, whose guesses tell how common each class is in the pool."""
    fading_lean: bool = False
    """Stop tilting pseudo-labels by the survey at mid-run, for a model that learns the pool's shares by then."""
    hints: float = 0.0
    """For strokes: how much labels that are propagated over the pool tilt the pseudo-labels, until mid-run."""
    smoothing: float = 0.0
    """Label smoothing, on the labelled loss."""
    average: float = 0.0
    """The decay of the averaged weights, which are then the model. 0 keeps none."""
    strong_labelled: bool = False
    """Give the labelled images the strong augmentation, not the weak."""
    network: NetworkConfig = field(default_factory=NetworkConfig)
    weak: Augment = field(default_factory=Augment)
    strong: Augment = field(default_factory=Augment)
    optimiser: Optimiser = field(default_factory=Optimiser)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.method, METHODS, "method")
        check_range(self, 2, 100_000, names="labelled_batch unlabelled_batch")
        check_range(self, 1, names="labelled_passes unlabelled_passes")
        check_range(self, 0, names="survey hints finetune")
        check_range(self, 0, 100, names="cached_views neighbours")
        if self.finetune and self.encoder_name in BUILT_IN:
            raise InputError("`finetune` needs a trained `encoder`: a model of timm's, or a run.")
        if self.cached_views is not None and (self.finetune or self.extra_views):
            raise InputError(
                f"This recipe, or `cached_views`, trains on cached vectors, which rules out "
                f"`{'finetune' if self.finetune else 'extra_views'}`; leave that out, or give `config=finetune`."
            )
        if self.zca and self.network.standardise:
            raise InputError("`zca` standardises the input too; turn off either that or `network.standardise`.")
        check_range(self, 0, 1, names="ramp smoothing average")
        check_range(self, SMALLEST_SIZE, 512, names="size")

    @property
    def encoder_name(self) -> str:
        return self.encoder or self.network.name

    @property
    def encoder_is_trained(self) -> bool:
        """A model of timm's or a run always is. Any other is taken to be if it is to be cached or fine-tuned."""
        return kind_of(self.encoder_name) in ("timm", "model") or self.cached_views is not None or bool(self.finetune)
