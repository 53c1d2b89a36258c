"""Changes to the whole process, which a command may make and the library may not."""

import atexit
import ctypes
import gc
import io
import os
import platform
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_MAX = 1, -1, -4  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """By default glibc hands each large tensor back to the kernel, and the next step faults every page in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(M_MXFAST, 0)  # small freed blocks would otherwise keep large ones from merging


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Python's collector otherwise spends a second on the objects that the libraries make as they are imported."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # It would go through them all again as the process ends.
    try:
        yield
    finally:
        gc.set_threshold(*before)


def escape_unprintable() -> None:
    """Piped output on Windows has no σ, nor any class name in another script."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def is_main() -> bool:
    """Of the processes that torchrun starts, only the first speaks."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


@contextmanager
def computing() -> Iterator[None]:
    """Set the process up for speed, and join any others."""
    import torch

    from tpn.processes import joined

    keep_freed_memory()
    torch.backends.cudnn.benchmark = True
    with joined():
        yield


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """An event that Ctrl-C and SIGTERM set, in place of ending the process."""
    stop = threading.Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
