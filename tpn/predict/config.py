"""Settings of `tpn-predict`. Imports no torch."""

from dataclasses import dataclass

from episodes.config import check_range
from episodes.errors import InputError

MOST_IMAGES = 2_000_000
MOST_PROBABILITIES = 2**29  # images times classes


@dataclass
class PredictConfig:
    """Label images from a few examples of each class, or by a saved classifier."""

    out: str = "predictions.csv"
    """The table to write, with the review page beside it."""
    label_column: str | None = None
    """The column of a table that holds the labels, where that is in doubt; or folder, for the folders' names."""
    encoder: str | None = None
    """A model of timm (also hf-hub:REPO and local-dir:FOLDER), a .py file or a run. By default DINOv2-small."""
    run: str | None = None
    """The same as encoder, for a model that tpn-train or tpn.flat made."""
    size: int | None = None
    """The side in pixels that the encoder sees. By default its own."""
    save: str | None = None
    """A new .safetensors file for the classifier, which then labels new images without the examples."""
    onnx: str | None = None
    """A new .onnx file for the classifier, which then runs without PyTorch."""
    model: str | None = None
    """A saved classifier or a flat run, in place of examples."""

    def __post_init__(self) -> None:
        check_range(self, 16, 1024, names="size")
        if self.run and (self.encoder or self.size):
            raise InputError("A run has its own encoder and size; give `run` without `encoder` and `size`.")
        if self.model and (self.run or self.encoder or self.size):
            raise InputError(
                "A saved classifier has its own encoder; give `model` without `run`, `encoder` and `size`."
            )
