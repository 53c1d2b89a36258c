"""Pretrained encoders on OpenVINO, which runs them on a CPU several times as fast. Each is converted once."""

import json
import logging
import os
import sys
import warnings
from collections.abc import Callable
from functools import cached_property
from importlib import metadata
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from episodes.files import cache_folder, digest, locked, replacing
from episodes.pixels import as_batch
from tpn.encoders.encoder import Encoder
from tpn.runner.device import seeded

log = logging.getLogger(__name__)

LEAST_COSINE = {"f32": 0.9999, "bf16": 0.99}  # to PyTorch's vectors, for a precision to be used


class Converted:
    """Embeds uint8 `[images, size, size, channels]`, one image on each core, so that no image affects another."""

    def __init__(self, name: str, fingerprint: str, load: Callable[[], Encoder], precision: str) -> None:
        stem = cache_folder() / "embeddings" / digest(name, fingerprint, metadata.version("openvino"))
        self.graph, self.weights, checks = (stem.with_suffix(suffix) for suffix in (".xml", ".bin", ".json"))
        with locked(stem.parent, "converting an encoder"):
            cosines = json.loads(checks.read_bytes()) if checks.exists() else {}
            if cosines.get("bytes") != self._bytes() or precision not in cosines:
                cosines = self._convert(load(), {"f32", precision}) | {"bytes": self._bytes()}
                with replacing(checks) as partial:
                    partial.write_text(json.dumps(cosines))
        self.precision = next((each for each in (precision, "f32") if cosines[each] >= LEAST_COSINE[each]), None)
        """The one asked for, or float32 if the encoder needs that. None if OpenVINO cannot run it."""

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return _run(self._queue, pixels)

    @cached_property
    def _queue(self) -> Any:
        os.utime(self.weights)
        return self._compile(str(self.precision))

    def _compile(self, precision: str) -> Any:
        cores, openvino = torch.get_num_threads(), _openvino()
        settings = {"INFERENCE_PRECISION_HINT": precision, "NUM_STREAMS": cores, "INFERENCE_NUM_THREADS": cores}
        model = openvino.Core().compile_model(str(self.graph), "CPU", settings | {"ENABLE_CPU_PINNING": False})
        return openvino.AsyncInferQueue(model, cores)

    def _bytes(self) -> list[int]:
        return [path.stat().st_size if path.exists() else 0 for path in (self.graph, self.weights)]

    @torch.no_grad()
    def _convert(self, encoder: Encoder, precisions: set[str]) -> dict[str, Any]:
        """Return the least cosine to PyTorch's vectors at each precision, on a few smooth pictures."""
        log.info("Converting the encoder for this CPU, which is done once.")
        with seeded(0, "conversion"):
            pictures = F.interpolate(255 * torch.rand(3, encoder.channels, 9, 9), encoder.size, mode="bilinear")
        model, pixels = _FromBytes(encoder.cpu()).eval(), pictures.byte().permute(0, 2, 3, 1).contiguous()
        try:
            with warnings.catch_warnings(action="ignore"):
                converted = _openvino().convert_model(
                    torch.export.export(model, (pixels[:1],)), input=[1, *pixels.shape[1:]]
                )
            self.weights.unlink(missing_ok=True)  # Another process may have it mapped.
            _openvino().save_model(converted, self.graph, compress_to_fp16=False)
            vectors = {each: torch.from_numpy(_run(self._compile(each), pixels.numpy())) for each in precisions}
        except (OSError, MemoryError):
            raise
        except Exception as error:  # The exporter and the converter each have their own kinds.
            log.info("OpenVINO cannot run this encoder (%s), so PyTorch does.", str(error).partition("\n")[0][:200])
            return dict.fromkeys(precisions, 0)
        expected = model(pixels)
        return {each: float(F.cosine_similarity(vectors[each], expected).min().nan_to_num()) for each in precisions}


class _FromBytes(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, pixels: Tensor) -> Tensor:
        vectors: Tensor = self.encoder(as_batch(pixels))
        return vectors


def _run(queue: Any, pixels: np.ndarray) -> np.ndarray:
    vectors: dict[int, np.ndarray] = {}
    queue.set_callback(lambda request, index: vectors.__setitem__(index, request.get_output_tensor().data[0].copy()))
    for index in range(len(pixels)):
        queue.start_async([pixels[index : index + 1]], index)
    queue.wait_all()
    return np.stack([vectors[index] for index in range(len(pixels))])


def _openvino() -> Any:
    """Import OpenVINO with its telemetry package hidden. It then uses a stub, and reports nothing."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino
