"""The fastest way to run an encoder that no longer learns."""

from collections.abc import Callable
from contextlib import AbstractContextManager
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
    if source.pretraining and device.type == "cpu" and not with_sigma:
        wanted = "bf16" if has_bfloat16(device) and not exact else "f32"
        if wanted not in source.converted:
            source.converted[wanted] = Converted(source.cache_name, source.fingerprint, source.checked_encoder, wanted)
        if (converted := source.converted[wanted]).precision:
            suffix = "" if converted.precision == "f32" else " OpenVINO bf16"
            return Runtime(converted, CONVERTED_BATCH * torch.get_num_threads(), source.fingerprint + suffix)
    half = bool(source.pretraining or source.trained_in_bfloat16) and has_bfloat16(device) and not exact
    # Cards before Ampere have only float16, which timm's models are trained in but a run's has not seen.
    float16 = bool(source.pretraining) and device.type == "cuda" and not (half or exact)

    @torch.no_grad()
    def embed(pixels: np.ndarray) -> np.ndarray:
        encoder, images = source.checked_encoder().to(device), as_batch(send(pixels, device))
        with precision(half), torch.autocast(device.type, torch.float16, float16), _without_tf32():
            numbers = torch.column_stack(encoder.features(images).parts) if with_sigma else encoder(images)
        return np.asarray(numbers.float().cpu())

    suffix = f" {device.type} bf16" if half else " cuda f16" if float16 else ""
    return Runtime(embed, batch_size(device, source.shape[0]), source.fingerprint + suffix)


def _without_tf32() -> AbstractContextManager[None]:
    """Make float32 on a GPU what it is on a CPU, since the two share a cache."""
    return torch.backends.cudnn.flags(enabled=True, benchmark=torch.backends.cudnn.benchmark, allow_tf32=False)
