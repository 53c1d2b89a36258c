"""Float32 matrix products by oneDNN, on the CPUs where PyTorch's usual library, MKL, runs at half their speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch


@contextmanager
def fast_products() -> Iterator[None]:
    """Allowing bfloat16 is what sends products to oneDNN. Without AMX it then computes them in full float32."""
    with _allowing_bfloat16(onednn_is_faster()):
        yield


@cache
def onednn_is_faster() -> bool:
    """Tell whether the CPU has bfloat16 but no AMX, as from Zen 4 on, and check that no precision is lost there."""
    if not torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported():
        return False
    matrices = torch.full((8, 128, 128), 1 + 2**-12)  # which bfloat16 rounds to 1
    with torch.autocast("cpu", enabled=False), _allowing_bfloat16(True):
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported() and (matrices @ matrices).min() > 128.05)


@contextmanager
def _allowing_bfloat16(allowed: bool) -> Iterator[None]:
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = products.fp32_precision
    products.fp32_precision = "bf16" if allowed else before
    try:
        yield
    finally:
        products.fp32_precision = before
