"""From images to vectors through the cache, for a store's rows and for files alike."""

import io
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from episodes.errors import counted
from episodes.files import digest
from episodes.pixels import send
from episodes.reading.decode import Item, decode, describe_failures, load_upright, measure_levels, needs_levels, square
from episodes.reading.depth import Levels
from episodes.reading.images import own_pixel_limit, why_unreadable
from episodes.reading.walk import content_hashes
from episodes.store import Store
from tpn.encoders.cache import Cache, open_cache
from tpn.encoders.features import Features
from tpn.encoders.runtime import Runtime, open_runtime
from tpn.encoders.source import EncoderSource
from tpn.processes import check_same, from_main, my_share, to_main, world
from tpn.runner.faults import naming_memory

log = logging.getLogger(__name__)

THUMBNAIL = 144  # px, on the longer side
SAVE_EVERY = 2  # seconds


class Picture(NamedTuple):
    pixels: np.ndarray
    thumbnail: bytes = b""


class View(NamedTuple):
    name: str
    """Stands for `change` in the cache."""
    change: Callable[[np.ndarray], np.ndarray]
    """Of one image, uint8 `[size, size, channels]`. It must always give the same result."""


Embedding = tuple[str, np.ndarray, bytes]
"""An image's key, vector and thumbnail."""
Read = Callable[[str, int, int], Picture | str]
"""From an image's key, and the encoder's size and channels, to its picture or the reason that it has none."""
Progress = Callable[[int, int], None]
"""Is told how many images are done, of how many."""


@dataclass(frozen=True, eq=False)
class Embedded:
    keys: list[str]
    """Those of the distinct images, in an order that no file's name changes."""
    vectors: np.ndarray
    """`[keys, dim]`."""
    indices: dict[str, int]
    """Each readable file's index among them. Copies share one."""
    levels: Levels

    @property
    def contents(self) -> list[str]:
        """The hash of each one's file, which is its key without that of any levels."""
        return [key.partition("-")[0] for key in self.keys]


def embed_store(
    source: EncoderSource,
    store: Store,
    rows: np.ndarray,
    device: torch.device,
    view: View | None = None,
    progress: Progress | None = None,
) -> Features:
    """Return the features `[rows]` of the images or of a `view` of them, with σ if the encoder has learned one."""
    keys = [
        f"row {key} {turn} {view.name}" if view else f"row {key} {turn}"
        for key, turn in zip(store.hashes[rows], rows * store.turns // len(store.labels), strict=True)
    ]
    row_of = dict(zip(keys, rows.tolist(), strict=True))
    has_sigma = bool(source.file and source.file.architecture.sigma)

    def read(key: str, size: int, channels: int) -> Picture:
        pixels = view.change(store.images[row_of[key]]) if view else store.images[row_of[key]]
        return Picture(np.frombuffer(decode(pixels, size, channels, {}), np.uint8).reshape(size, size, -1))

    with open_cache(source.cache_name if world.is_main else None) as cache:
        _fill(
            cache,
            source,
            list(row_of),
            read,
            partial(open_runtime, source, device, with_sigma=has_sigma),
            progress=progress,
        )
        numbers = send(from_main(lambda: cache.vectors(keys)), device)
    return Features(numbers[:, :-1].contiguous(), numbers[:, -1]) if has_sigma else Features(numbers)


def embed_files(
    source: EncoderSource,
    images: dict[str, Item],
    cache: Cache,
    device: torch.device,
    levels: Levels | None = None,
    exact: bool = False,
    any_version: bool = False,
    progress: Progress | None = None,
) -> Embedded:
    """Embed `images`, by name: paths, or images in memory, which want a `cache` in memory. Failures are reported.

    Images of over 8 bits are scaled by `levels`, or else by the encoder's or their own. `exact` keeps to float32.
    With `any_version`, a hub's model is not fetched if the cache has every image from one earlier version of it.
    """
    levels = measure_levels(list(images.values())) | source.levels if levels is None else levels
    key_of = from_main(lambda: content_hashes(image for image in images.values() if isinstance(image, str)))
    key_of |= {name: name for name, image in images.items() if not isinstance(image, str)}
    if levels:  # The same file then gives other pixels in another collection.
        mark = digest(levels)
        key_of |= {name: f"{key}-{mark}" for name, key in key_of.items() if needs_levels(images[name])}
    image_of = {key: images[name] for name, key in key_of.items()}

    def read(key: str, size: int, channels: int) -> Picture | str:
        return _picture(image_of[key], size, channels, levels)

    with own_pixel_limit():
        runtime = partial(open_runtime, source, device, exact)
        broken = _fill(cache, source, list(image_of), read, runtime, any_version, progress)
        reasons = {
            name: broken.get(key_of[name]) if name in key_of else _picture(images[name], 8, 3, {}) for name in images
        }
    if failures := [f"{name} ({reason})" for name, reason in reasons.items() if isinstance(reason, str)]:
        log.warning("Could not read %s.", describe_failures(failures))
    keys = sorted(image_of.keys() - broken.keys())
    index_of = {key: index for index, key in enumerate(keys)}
    indices = {name: index_of[key] for name, key in key_of.items() if key in index_of}
    return Embedded(keys, from_main(lambda: cache.vectors(keys)), indices, levels)


def _fill(
    cache: Cache,
    source: EncoderSource,
    keys: list[str],
    read: Read,
    runtime: Callable[[], Runtime],
    any_version: bool = False,
    progress: Progress | None = None,
) -> dict[str, str]:
    """Add what the main process's cache lacks, with all the processes embedding. Returns the reasons for what fails."""
    new, broken = from_main(lambda: _lacking(cache, keys, read, runtime, any_version and not source.is_known))
    if not new:
        return broken
    log.info("Embedding %s; the cache has %d.", counted(len(new), "new image"), len(keys) - len(new) - len(broken))
    embed, size, fingerprint = runtime()
    check_same(fingerprint)  # Machines may differ in precision, and in their batches with their cores.
    size, shape, done, saved_at = from_main(lambda: size), source.shape, list[Embedding](), time.monotonic()
    batches = [new[start : start + size] for start in range(0, len(new), size)]
    mine = _one_ahead(my_share(batches), lambda key: read(key, *shape))
    bar = tqdm(total=len(new), unit="image", delay=2, leave=False, disable=None if world.is_main else True)
    try:
        with naming_memory("`size`"), bar:
            for start in range(0, len(new), size * world.count):
                if progress:
                    progress(start, len(new))
                for more, failed in to_main(_embed_batch(embed, next(mine, {}))):
                    done, broken = done + more, broken | failed
                    bar.update(len(more) + len(failed))
                if time.monotonic() - saved_at > SAVE_EVERY:
                    cache.add(done)
                    done, saved_at = [], time.monotonic()
    finally:  # so that an interrupted run loses nothing
        cache.add(done)
    return from_main(lambda: broken)


def _embed_batch(
    embed: Callable[[np.ndarray], np.ndarray], batch: dict[str, Picture | str]
) -> tuple[list[Embedding], dict[str, str]]:
    good = {key: each for key, each in batch.items() if isinstance(each, Picture)}
    vectors: Any = embed(np.stack([picture.pixels for picture in good.values()])) if good else []
    failures = {key: each for key, each in batch.items() if isinstance(each, str)}
    return [(key, vector, good[key].thumbnail) for key, vector in zip(good, vectors, strict=True)], failures


def _lacking(
    cache: Cache, keys: list[str], read: Read, runtime: Callable[[], Runtime], lazily: bool
) -> tuple[list[str], dict[str, str]]:
    """Return the keys to embed, and the failures met on the way.

    If `lazily`, the cache keeps to its latest fingerprint unless it lacks a readable image.
    """
    if not lazily:
        cache.fingerprint = runtime().fingerprint
    broken = {}
    for key in filterfalse(cache.has, keys):
        if not isinstance(reason := read(key, 8, 3), str):
            cache.fingerprint = runtime().fingerprint
            break
        broken[key] = reason
    return [key for key in keys if key not in broken and not cache.has(key)], broken


def _one_ahead(
    batches: Sequence[list[str]], read: Callable[[str], Picture | str]
) -> Iterator[dict[str, Picture | str]]:
    """Threads decode the next batch while this one is embedded."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        started = (zip(batch, threads.map(read, batch), strict=True) for batch in batches)
        waiting = next(started, None)
        while waiting:
            ready, waiting = waiting, next(started, None)
            yield dict(ready)


def _picture(item: Item, size: int, channels: int, levels: Levels) -> Picture | str:
    try:
        image = load_upright(item, max(size, THUMBNAIL), levels)
        pixels = np.atleast_3d(np.asarray(square(image, size, channels)))
        image = image.convert("RGB")
        image.thumbnail((THUMBNAIL, THUMBNAIL))
        image.save(thumbnail := io.BytesIO(), "JPEG", quality=70, comment=b"")
    except Exception as error:  # Decoders raise errors of every kind on a damaged file.
        return why_unreadable(item, error)
    return Picture(pixels, thumbnail.getvalue())
