"""Settings of `tpn-predict` and `tpn-label`. Imports no torch."""

from dataclasses import dataclass

from episodes.config import check_range
from episodes.errors import InputError

MOST_IMAGES = 2_000_000
MOST_PROBABILITIES = 2**29  # images times classes


@dataclass
class Finishing:
    """What to make of the labels."""

    out: str | None = None
    """A new table of every image with its label."""
    sort: str | None = None
    """A new folder to copy the images into, by class, with the doubtful ones apart."""
    link: bool = False
    """Sort symbolic links, not copies."""
    metadata: str | None = None
    """A new metadata.csv for Hugging Face, in the images' folder or above it."""
    label_studio: str | None = None
    """A new .json file of tasks with predictions, for Label Studio."""
    save: str | None = None
    """A new .safetensors file for the classifier, which then labels new images without the examples."""
    onnx: str | None = None
    """A new .onnx file for the classifier, which then runs without PyTorch."""

    def __post_init__(self) -> None:
        if self.link and not self.sort:
            raise InputError("`link` says how to sort; give `sort` a folder too.")


@dataclass
class _Shared(Finishing):
    label_column: str | None = None
    """The column of a table that holds the labels, where that is in doubt; or folder, for the folders' names."""
    encoder: str | None = None
    """A model of timm (also hf-hub:REPO and local-dir:FOLDER), a .py file or a run. By default DINOv2-small."""
    size: int | None = None
    """The side in pixels that the encoder sees. By default its own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 16, 1024, names="size")


@dataclass
class PredictConfig(_Shared):
    """Label images from a few examples, from names or by a saved classifier, or say which to label first."""

    out: str = "predictions.csv"
    """The table to write, with the review page beside it."""
    run: str | None = None
    """The same as encoder, for a model that tpn-train or tpn.flat made."""
    model: str | None = None
    """A saved classifier or a flat run, in place of examples."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.run and (self.encoder or self.size):
            raise InputError("A run has its own encoder and size; give `run` without `encoder` and `size`.")
        if self.model and (self.run or self.encoder or self.size):
            raise InputError(
                "A saved classifier has its own encoder; give `model` without `run`, `encoder` and `size`."
            )


@dataclass
class LabelConfig(_Shared):
    """Label a folder of images on a live page. With a flag that names a result, write that and stop."""

    answers: str | None = None
    """The table that keeps your answers. By default FOLDER-answers.csv, beside the folder."""
    port: int = 0
    """By default any free one."""
    browser: bool = True
    """False only prints the page's address."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, 0, 65535, names="port")
