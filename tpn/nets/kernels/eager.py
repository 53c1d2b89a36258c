"""What the hand-scheduled CPU kernels share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def is_eager_cpu(batch: Tensor) -> bool:
    """Whether `batch` is plain CPU work. GPUs, tracing and `torch.func` get PyTorch's own operators."""
    return (
        not torch.compiler.is_compiling()
        and not torch.jit.is_tracing()  # type: ignore[attr-defined]
        and not torch._C._are_functorch_transforms_active()
        and batch.device.type == "cpu"
        and working_type(batch) in (torch.float32, torch.float64, torch.bfloat16)
        and batch.dim() == 4
        and len(batch) > 0
    )


def working_type(batch: Tensor) -> torch.dtype:
    """Return the type that convolutions of `batch` compute in."""
    is_cast = torch.is_autocast_enabled("cpu") and batch.dtype != torch.float64
    return torch.get_autocast_dtype("cpu") if is_cast else batch.dtype


def empty_maps(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """An uninitialised channels-last tensor, for the few that run to tens of megabytes.

    NumPy allocates it: it asks for huge pages, and its blocks are reused where PyTorch's aligned ones leave holes.
    """
    count, channels, height, width = shape
    size = count * channels * height * width * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    aligned = memory[-memory.ctypes.data % 64 :][:size].view(f"i{dtype.itemsize}")
    return torch.from_numpy(aligned.reshape(count, height, width, channels).transpose(0, 3, 1, 2)).view(dtype)
