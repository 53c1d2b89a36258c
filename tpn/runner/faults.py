"""What can go wrong in the middle of a run, said so that the user can act on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from episodes.errors import InputError


@contextmanager
def naming_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, PyTorch raises a plain RuntimeError from its DefaultCPUAllocator.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
            raise InputError(f"Ran out of memory; lower {remedy}.") from error
        raise


@contextmanager
def naming_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{error.strerror or error} at {error.filename or folder}. The run keeps its last good state; put that "
            f"right, and go on with `resume` and `out={folder}`"
        ) from error
