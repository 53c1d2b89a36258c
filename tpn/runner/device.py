"""Choosing the device and the precision, and seeding what PyTorch draws."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain

import torch
from torch import Tensor

from episodes.errors import InputError
from episodes.seeding import generator
from tpn.runner.config import RunConfig

_mixed: ContextVar[bool] = ContextVar("mixed", default=False)


def pick_device(name: str | None = None) -> torch.device:
    """By default CUDA if there is any, else the CPU. Under torchrun, each process of a machine takes its own GPU."""
    if name == "cpu":
        return torch.device("cpu")
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count() * torch.cuda.is_available()))]
    wanted = name or ("cuda" if len(present) > 1 else "cpu")
    wanted = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if wanted == "cuda" else wanted
    if wanted not in present:
        fewer = "start fewer processes, or " * ("LOCAL_RANK" in os.environ)
        raise InputError(f"There is no device {name or wanted} here; {fewer}set `device` to {' or '.join(present)}.")
    return torch.device(wanted)


@contextmanager
def precision(config: RunConfig, device: torch.device) -> Iterator[None]:
    """Say what `encode` computes in. bfloat16 has float32's range, so the loss needs no scaling."""
    native = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    token = _mixed.set(native if config.mixed_precision is None else config.mixed_precision)
    try:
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
    pixels = 2**18 if device.type == "cpu" else 2**20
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
