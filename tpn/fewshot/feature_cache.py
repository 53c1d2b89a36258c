"""A pool's features, kept for the next evaluation of the same weights."""

from contextlib import suppress

import numpy as np
from safetensors.torch import load_file, save

from episodes.files import cache_folder, digest, replacing
from episodes.store import Store
from tpn.fewshot.features import Features
from tpn.fewshot.model import TPN
from tpn.fewshot.scoring import embed
from tpn.processes import anyone, world
from tpn.runner.device import device_of

FORMAT = 1  # raise it when the same weights come to give other features
MOST_BYTES = 2**31  # in the cache; the oldest files go first
WORTH_KEEPING = 0.8  # episodes that use this much of a pool might as well have all of it embedded


def cached_features(model: TPN, store: Store, pool: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, Features]:
    """Sorted rows of the store, and their features: all of `pool`, or only the `used` part if that is much less."""
    pool = np.sort(pool)
    weights = [tensor.cpu().numpy().tobytes() for tensor in model.state_dict().values()]
    images = store.hashes[pool].tobytes(), pool.tobytes()
    key = digest(FORMAT, device_of(model).type, model.config, *images, *weights)
    path = cache_folder() / "features" / f"{key}.safetensors"
    if not anyone(not path.exists()):
        return pool, Features(**load_file(path, str(device_of(model))))
    if len(used) < WORTH_KEEPING * len(pool):
        return used, embed(model, store, used)
    features = embed(model, store, pool)
    path.parent.mkdir(parents=True, exist_ok=True)
    room = MOST_BYTES - features.vectors.nbytes
    if room > 0 and world.is_main:
        for earlier in sorted(path.parent.glob("[!.]*"), key=lambda file: file.stat().st_mtime, reverse=True):
            room -= earlier.stat().st_size
            if room < 0:
                with suppress(FileNotFoundError, PermissionError):  # another evaluation has removed it, or is using it
                    earlier.unlink()
        with replacing(path) as partial:
            partial.write_bytes(save({"vectors": features.vectors.cpu(), "sigma": features.sigma.cpu()}))
    return pool, features
