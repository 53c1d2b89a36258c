"""A classifier as an ONNX file, which runs without PyTorch."""

import json
import logging
import warnings
from pathlib import Path

import torch
from torch import nn

from episodes.files import replacing
from tpn.encoders.encoder import Encoder


def write_onnx(path: Path, model: nn.Module, encoder: Encoder, classes: list[str]) -> None:
    """`model` takes uint8 `[images, size, size, channels]`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    images = torch.zeros(2, encoder.size, encoder.size, encoder.channels, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            model.eval(),
            (images,),
            input_names=["images"],
            output_names=["probabilities"],
            dynamic_shapes=({0: torch.export.Dim("images")},),
            verbose=False,
        )
    assert program
    program.model.metadata_props["classes"] = json.dumps(classes)
    with replacing(path) as partial:
        program.save(partial, external_data=False)
