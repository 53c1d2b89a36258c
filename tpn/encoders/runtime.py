"""The fastest way to run an encoder that no longer learns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from episodes.pixels import as_batch, send
from tpn.encoders.converted import Converted
from tpn.encoders.source import EncoderSource
from tpn.runner.device import batch_size, has_bfloat16, precision

CONVERTED_BATCH = 16  # images for each core, between which the cores wait for each other


class Runtime(NamedTuple):
    embed: Callable[[np.ndarray], np.ndarray]
    """From uint8 `[images, size, size, channels]` to float32 `[images, dim]`."""
    batch: int
    fingerprint: str
    """That of the encoder, and of any lower precision, so that the cache never mixes the two."""


def open_runtime(source: EncoderSource, device: torch.device, exact: bool = False, with_sigma: bool = False) -> Runtime:
    """Pretrained encoders, and runs that trained so, use half precision where it is native, unless `exact`.

    `with_sigma` adds σ as a last column.
    """
    trained_so = bool(source.file and source.file.about.get("config", {}).get("mixed_precision"))
    if source.pretraining and device.type == "cpu" and not with_sigma:
        wanted = "bf16" if has_bfloat16(device) and not exact else "f32"
        if wanted not in source.converted:
            source.converted[wanted] = Converted(source.fingerprint, source.checked_encoder, wanted)
        if (converted := source.converted[wanted]).precision:
            suffix = "" if converted.precision == "f32" else " OpenVINO bf16"
            return Runtime(converted, CONVERTED_BATCH * torch.get_num_threads(), source.fingerprint + suffix)
    half = bool(source.pretraining or trained_so) and has_bfloat16(device) and not exact

    @torch.no_grad()
    def embed(pixels: np.ndarray) -> np.ndarray:
        encoder, images = source.checked_encoder().to(device), as_batch(send(pixels, device))
        with precision(half):
            return (torch.column_stack(encoder.features(images).parts) if with_sigma else encoder(images)).cpu().numpy()

    return Runtime(embed, batch_size(device, source.shape[0]), source.fingerprint + f" {device.type} bf16" * half)
