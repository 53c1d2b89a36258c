"""The functions of the public list that stand for a command."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from episodes.errors import InputError
from tpn.encoders.model_file import ModelFile
from tpn.encoders.source import EncoderLike, EncoderSource
from tpn.fewshot import evaluate as evaluation
from tpn.fewshot import plan as fewshot_plan
from tpn.fewshot import train as fewshot
from tpn.fewshot.config import EvalConfig
from tpn.fewshot.head import Head
from tpn.fewshot.report import Evaluation
from tpn.fewshot.trained import saved_config
from tpn.flat import plan as flat_plan
from tpn.flat import train as flat
from tpn.flat.method import Method
from tpn.plugins import object_name, register
from tpn.predict.classifier import embed_images
from tpn.predict.inputs import Images
from tpn.recipes import build, merge, read_recipe
from tpn.runner.device import pick_device
from tpn.runner.folder import check_out


@dataclass(frozen=True)
class Run(os.PathLike[str]):
    """A finished run. It stands for its folder wherever a path is taken."""

    folder: Path
    steps: int
    val_accuracy: float | None
    """That of the model that was kept, in percent."""
    error: float | None = None
    """A flat run's error on the test images, in percent."""
    pretraining: str = ""
    """The outside weights that such an error rests on, if any."""

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    data: str | Path | None = None,
    *,
    encoder: EncoderLike = None,
    head: str | Path | Head | None = None,
    method: str | Path | Method | None = None,
    config: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    device: str | None = None,
    **settings: Any,
) -> Run:
    """Train a few-shot model as `tpn-train` does or, given a `method`, a classifier as `python -m tpn.flat` does.

    Args:
        data: A data set's name or a path. By default an embedded one.
        encoder: A built-in network, a `.py` file, a module (which is copied), a pretrained model of timm, or a run.
        head: The head to train: a name, a `.py` file or a `tpn.Head`.
        method: The semi-supervised method: a name, a `.py` file or a `tpn.Method`.
        config: A recipe's name or a YAML file. By default one that suits the data.
        out: The run's folder. By default a new one under `runs/`.
        resume: Continue the run in `out`, or start it if there is none.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.
        settings: Any of docs/settings.md, such as `way`, `shot`, `steps`, `labels` or `model={"alpha": 0.9}`.

    Example:
        >>> run = tpn.train("glyphs", way=5, shot=5, head="prototypes")
        >>> run.folder, run.val_accuracy
    """
    if head is not None and method is not None:
        raise InputError("A `head` is for episodes and a `method` for one classifier; give one of them.")
    folder = Path(out).expanduser() if out else None
    saved, parts = check_out(folder, resume), _named(encoder=encoder, head=head)
    recipe, settings = str(config) if config else saved, _named(data=data, method=method, **settings)
    if method is None and "method" not in (read_recipe("fewshot", recipe) if recipe else {}):
        if "labels" in settings:
            raise InputError("`labels` is for one classifier; give a `method` too, such as dcc.")
        plan = fewshot_plan.make_plan(recipe, merge(settings, {"model": parts} if parts else {}))
        outcome = fewshot.train(plan, folder, resume, device)
        return Run(outcome.folder, outcome.step, outcome.kept.get("val_accuracy"))
    result = flat.train(flat_plan.make_plan(recipe, settings | parts), folder, resume, device)
    outcome = result.outcome
    return Run(outcome.folder, outcome.step, outcome.kept.get("val_accuracy"), result.error, result.pretraining)


def evaluate(
    run: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    data: str | Path | None = None,
    *,
    encoder: EncoderLike = None,
    head: str | Head | Sequence[str | Head] = (),
    shot: int | Sequence[int] = (),
    device: str | None = None,
    **settings: Any,
) -> Evaluation:
    """Score heads on episodes of new classes, as `tpn-eval` does. The result prints as a sentence or a table.

    Args:
        run: A few-shot run, or several. By default the newest, unless there is an `encoder` or the data are features.
        data: A name, a path, or an `.npz` file of `features` and `labels`. By default the run's.
        encoder: In place of a run, anything that `tpn.load_encoder` takes. Beside one, the module it was made with.
        head: One or several: `all`, names with any `:option=value`, `.py` files or `tpn.Head`s. By default the run's.
        shot: One count or several. By default the run's.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.
        settings: `way`, `query`, `episodes`, `imbalance`, `split`, `seed` and the other flags of `tpn-eval`.

    Example:
        >>> print(tpn.evaluate(run, head=["prototypes", "tpn"], shot=[1, 5], episodes=600))
        >>> tpn.evaluate(encoder="resnet18.a1_in1k", data="animals/").accuracy
    """
    runs = [os.fspath(each) for each in ([run] if isinstance(run, str | os.PathLike) else run or [])]
    named = _named(run=runs or None, data=data, encoder=encoder, **settings)
    if runs and isinstance(encoder, nn.Module):
        own = saved_config(ModelFile.read(Path(runs[0]))).model.encoder
        if named.pop("encoder") != own:
            raise InputError(
                f"The run's encoder is {own}, not this module; give `run` or `encoder` alone, or that one."
            )
    heads: list[str] = []
    for each in head.split(",") if isinstance(head, str) else head if isinstance(head, Iterable) else [head]:
        # Objects of one class and settings may still differ in their weights.
        alike = sum(isinstance(each, Head) and name.startswith(object_name(each)) for name in heads)
        heads.append(str(each) if isinstance(each, str | Path) else register(each, f"#{alike + 1}" * bool(alike)))
    shots = np.atleast_1d(shot).tolist()
    return evaluation.evaluate(
        build(EvalConfig, named | {"heads": heads, "shots": shots}, "see help(tpn.evaluate)"), device
    )


def embed(
    images: Images, encoder: EncoderLike = None, size: int | None = None, device: str | None = None
) -> np.ndarray:
    """Return float32 `[images, dim]`, with NaN for a file that cannot be read. Files' vectors are cached.

    Args:
        images: Folders, files, Pillow images or arrays. A folder's images come in the order of `tpn.image_files`.
        encoder: Anything that `tpn.load_encoder` takes, at `size` px. By default DINOv2-small.
        device: `cpu`, `cuda` or `cuda:N`. By default the best present.

    Example:
        >>> tpn.embed("photos/").shape
        (1200, 384)
    """
    return embed_images(EncoderSource(encoder, size).as_it_is(), images, pick_device(device))


def _named(**values: Any) -> dict[str, Any]:
    """Return the values that were given, with paths and modules as the names that a config holds."""
    paths = {key: os.fspath(value) for key, value in values.items() if isinstance(value, os.PathLike)}
    modules = {key: register(value) for key, value in values.items() if callable(value)}
    return {key: value for key, value in values.items() if value is not None} | paths | modules
