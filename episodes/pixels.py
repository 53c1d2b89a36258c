"""Getting a store's images, and small arrays, to a device without making the host wait for it."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from episodes.store import Store

SHARE_OF_FREE_MEMORY = 0.4  # that a store may take on a GPU
UPLOAD_BYTES = 2**26  # at a time

_on_gpu: WeakKeyDictionary[Store, dict[torch.device, Tensor | None]] = WeakKeyDictionary()


def send(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    # A blocking copy waits for all the work that the GPU has queued.
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def send_like(array: np.ndarray, images: Tensor) -> Tensor:
    return send(array.astype(np.float32), images.device).to(images.dtype)


def as_batch(pixels: Tensor) -> Tensor:
    """From uint8 `[images, height, width, channels]` to floats `[images, channels, height, width]`, channels last."""
    return pixels.permute(0, 3, 1, 2).float()


def load_batch(store: Store, rows: np.ndarray, device: torch.device) -> Tensor:
    """A store that fits is copied to a GPU once. A larger one is streamed."""
    copies = _on_gpu.setdefault(store, {})
    if device not in copies:
        copies[device] = upload(store, device) if store.images.nbytes < room_on(device) else None
    resident = copies[device]
    return as_batch(send(store.take(rows), device) if resident is None else resident[send(rows, device)])


def room_on(device: torch.device) -> float:
    return SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0


def upload(store: Store, device: torch.device) -> Tensor:
    resident = torch.empty(store.images.shape, dtype=torch.uint8, device=device)
    chunk = max(1, UPLOAD_BYTES // store.images[0].nbytes)
    for start in range(0, len(resident), chunk):
        resident[start : start + chunk] = torch.from_numpy(np.array(store.images[start : start + chunk]))
    return resident
