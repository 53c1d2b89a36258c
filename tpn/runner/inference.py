"""A model over many images, in batches that are shared among the processes."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from episodes.pixels import load_batch
from episodes.store import Store
from tpn.processes import add_up, my_share, world
from tpn.runner.device import batch_size


@torch.no_grad()
def over_images(
    function: Callable[[Tensor], Iterable[Tensor]], store: Store, rows: np.ndarray, device: torch.device, size: int = 0
) -> list[Tensor]:
    """Each of the tensors `[images, ...]` that `function` gives, for all the `rows`.

    `size` is the side that `function` enlarges the images to, if it does.
    """
    batch = batch_size(device, size or store.size)
    results = [like.new_zeros(len(rows), *like.shape[1:]) for like in function(load_batch(store, rows[:1], device))]
    for some in my_batches(len(rows), batch, "Images"):
        for result, part in zip(results, function(load_batch(store, rows[some], device)), strict=True):
            result[some] = part
    return list(map(add_up, results))


def my_batches(count: int, batch: int, title: str) -> Iterable[slice]:
    """This process's share. Batches stay whole, so the result is the same on any number of processes."""
    batches = [slice(start, start + batch) for start in range(0, count, batch)]
    return tqdm(my_share(batches), title, leave=False, delay=2, disable=None if world.is_main else True)
