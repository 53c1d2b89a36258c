"""Choosing the device and the precision, and seeding what PyTorch draws."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from episodes.errors import InputError
from episodes.seeding import generator
from tpn.products import fast_products
from tpn.runner.config import RunConfig

log = logging.getLogger(__name__)

_mixed: ContextVar[bool] = ContextVar("mixed", default=False)


def pick_device(name: str | None = None) -> torch.device:
    """By default take a GPU that this PyTorch can use, else the CPU. Under torchrun, each process takes its own."""
    if name == "cpu":
        return torch.device("cpu")
    cards = range(torch.cuda.device_count() * torch.cuda.is_available())
    present = ["cpu", *(f"cuda:{index}" for index in cards if _has_kernels(index))]
    if len(present) <= len(cards):
        log.warning("This build of PyTorch has no kernels for a GPU here; pytorch.org has builds for older ones.")
    wanted = name or ("cuda" if len(present) > 1 else "cpu")
    if wanted == "cuda":
        first_usable = next(iter(present[1:]), wanted)
        wanted = f"cuda:{os.environ['LOCAL_RANK']}" if "LOCAL_RANK" in os.environ else first_usable
    if wanted not in present:
        fewer = "start fewer processes, or " * ("LOCAL_RANK" in os.environ)
        raise InputError(f"There is no device {name or wanted} here; {fewer}set `device` to {' or '.join(present)}.")
    return torch.device(wanted)


def _has_kernels(index: int) -> bool:
    """Machine code runs on later cards of its generation, and PTX on all later ones. AMD's builds list neither."""
    major, minor = torch.cuda.get_device_capability(index)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(
        (int(x), int(y)) <= (major, minor) and (kind == "compute" or int(x) == major) for kind, x, y in built
    )


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the device computes in bfloat16 natively. Where it is only emulated, it is slower than float32."""
    if device.type == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


def chosen_precision(config: RunConfig, saved: dict[str, Any], device: torch.device) -> bool:
    """Return whether to train in bfloat16: as asked, else as the `saved` run did, else if it is native."""
    if saved.get("format") == 1 and saved.get("mixed_precision") is None:  # That used it on GPUs alone, in any recipe.
        return device.type == "cuda" and has_bfloat16(device)
    for choice in (config.mixed_precision, saved.get("mixed_precision")):
        if choice is not None:
            return bool(choice)
    return has_bfloat16(device) and (device.type == "cuda" or config.format > 1)


@contextmanager
def precision(mixed: bool | None) -> Iterator[None]:
    """Say whether `encode` computes in bfloat16, and take the fastest float32 products for the rest."""
    token = _mixed.set(bool(mixed))
    try:
        with fast_products():
            yield
    finally:
        _mixed.reset(token)


def encode(network: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """`network(images)` in the run's precision. The result has the images' type, and so has all that follows."""
    if torch.compiler.is_compiling() or not _mixed.get():
        return network(images)
    with torch.autocast(images.device.type, torch.bfloat16):
        return network(images).to(images.dtype)


def device_of(module: torch.nn.Module) -> torch.device:
    return next(chain(module.parameters(), module.buffers()), torch.empty(0)).device


def batch_size(device: torch.device, size: int) -> int:
    """For inference on images of `size` px. A CPU is fastest on what fits its cache, a GPU on far more."""
    pixels = 2**19 if device.type == "cpu" else 2**20
    return max(1, pixels // (size * size))


@contextmanager
def seeded(seed: int, purpose: str, step: int = 0, device: torch.device | None = None) -> Iterator[None]:
    """Make initialisation and dropout depend on the arguments alone. The caller's random state is put back."""
    generators = [torch.default_generator]
    if device and device.type == "cuda":
        generators.append(torch.cuda.default_generators[device.index])
    states = [source.get_state() for source in generators]
    for source in generators:
        source.manual_seed(int(generator(seed, purpose, step).integers(2**63)))
    try:
        yield
    finally:
        for source, state in zip(generators, states, strict=True):
            source.set_state(state)
