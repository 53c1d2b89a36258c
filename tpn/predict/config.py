"""Settings of `tpn-predict`. Imports no torch."""

from dataclasses import dataclass

from episodes.config import check_range
from episodes.errors import InputError

DEFAULT_ENCODER = "vit_small_patch14_dinov2.lvd142m"
MOST_IMAGES = 2_000_000
MOST_PROBABILITIES = 2**29  # images times classes


@dataclass
class EncoderConfig:
    """Label a folder of images from a few examples of each class."""

    encoder: str | None = None
    """The name of a pretrained model in timm. By default DINOv2-small."""
    run: str | None = None
    """A model trained by tpn-train or tpn.flat, in place of a pretrained one."""
    size: int | None = None
    """The side in pixels that a pretrained encoder sees. By default 182 for DINOv2, else its own."""

    def __post_init__(self) -> None:
        check_range(self, 28, 1024, names="size")
        if self.run and (self.encoder or self.size):
            raise InputError("A run has its own encoder and size; give `run` without `encoder` and `size`.")
