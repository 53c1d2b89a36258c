"""Settings for episodes and augmentation, and the range check that all settings share. Imports no torch."""

import math
from dataclasses import dataclass

from episodes.errors import InputError

MOST_NODES = 10_000  # in an episode, whose graph is dense


def check_range(settings: object, low: float, high: float = math.inf, *, names: str) -> None:
    """Refuse any of the space-separated fields that is set and outside `[low, high]`."""
    for name in names.split():
        value = getattr(settings, name)
        if value is not None and not (low <= value <= high and value != math.inf):
            allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise InputError(f"{name} must be {allowed}, not {value}.")


@dataclass(frozen=True)
class EpisodeShape:
    """What an episode holds."""

    way: int = 5
    shot: int = 5
    query: int = 15
    """For each class, or on average if there is an `imbalance`."""
    imbalance: float | None = None
    """The parameter of a Dirichlet draw that shares out the queries. 0 gives them all to one class."""
    unlabelled: int = 0
    """For each class, the distractors too."""
    distractors: int = 0
    """Further classes, which have only unlabelled images."""
    labelled: float = 1.0
    """The share of each class that support and queries come from. Under 1, unlabelled images come from the rest."""

    def __post_init__(self) -> None:
        check_range(self, 2, names="way")
        check_range(self, 1, names="shot query")
        check_range(self, 0, names="imbalance unlabelled distractors")
        check_range(self, 0.001, 1, names="labelled")
        if self.distractors and not self.unlabelled:
            raise InputError("Distractors only add unlabelled images; give `unlabelled` too.")
        if self.images > MOST_NODES:
            raise InputError(
                f"An episode can have {MOST_NODES} images, not {self.images}; lower `way`, `shot` or `query`."
            )

    @property
    def images(self) -> int:
        return self.way * (self.shot + self.query) + (self.way + self.distractors) * self.unlabelled

    def labelled_count(self, images: int) -> int:
        """Of a class with so many `images`, how many can be in the support or the queries."""
        return max(1, round(self.labelled * images)) if self.labelled < 1 else images - self.unlabelled

    def fits(self, images: int) -> bool:
        return self.shot + self.query <= self.labelled_count(images) <= images - self.unlabelled


@dataclass
class Augment:
    """The largest change of each kind. Every image draws its own, uniformly."""

    crop: float = 0.0
    """The share of the side that is cut off. What is left, from anywhere in the image, is enlarged to fill it."""
    shift: float = 0.0
    """A share of the image's side."""
    rotate: float = 0.0
    """Degrees."""
    zoom: float = 0.0
    """The natural logarithm of the factor, drawn for each axis."""
    shear: float = 0.0
    elastic: float = 0.0
    """How far a smooth warp moves a pixel, as a share of the side."""
    colour: float = 0.0
    """The relative change of brightness, contrast and saturation."""
    randaugment: int = 0
    """How many of RandAugment's operations each image gets."""
    cutout: float = 0.0
    """The side of a grey square, as a share of the image's."""
    spare: float = 0.0
    """The share of the images that are left as they are, so that a network also learns the kind that it will meet."""

    def __post_init__(self) -> None:
        check_range(self, 0, 1, names="shift zoom shear elastic colour cutout spare")
        check_range(self, 0, 0.9, names="crop")
        check_range(self, 0, 14, names="randaugment")
        check_range(self, 0, 180, names="rotate")
