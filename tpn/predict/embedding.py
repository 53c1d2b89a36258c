"""From files to vectors, through the cache."""

import io
import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse

import numpy as np
import torch
from tqdm import tqdm

from episodes.errors import counted
from episodes.files import digest
from episodes.pixels import as_batch, send
from episodes.reading.decode import load_upright, measure_levels, needs_levels, square
from episodes.reading.depth import Levels
from episodes.reading.images import own_pixel_limit, why_unreadable
from episodes.reading.walk import content_hashes
from tpn.predict.cache import Cache
from tpn.predict.encoders import Encoder, Model
from tpn.runner.device import batch_size
from tpn.runner.faults import naming_memory

log = logging.getLogger(__name__)

THUMBNAIL = 144  # px, on the longer side
Picture = tuple[np.ndarray, bytes]
"""The encoder's pixels, and a JPEG thumbnail."""


@dataclass(frozen=True, eq=False)
class Embedded:
    contents: list[str]
    """Of the distinct images, in an order that no file's name changes."""
    vectors: np.ndarray
    """`[contents, dim]`."""
    indices: dict[str, int]
    """Each readable file's place among them. Copies share one."""
    failures: dict[str, str]
    """Why each of the other files is unreadable."""


def embed_files(files: Iterable[str], encoder: Encoder, cache: Cache) -> Embedded:
    files = list(dict.fromkeys(files))
    levels, content_of = measure_levels(files) | encoder.levels, content_hashes(files)
    if levels:  # The same file then gives other pixels in another collection.
        content_of |= {
            file: f"{content}-{digest(levels)}" for file, content in content_of.items() if needs_levels(file)
        }
    failures = {file: str(_picture(THUMBNAIL, 3, levels, file)) for file in files if file not in content_of}
    with own_pixel_limit():
        broken = _fill(cache, {content: file for file, content in content_of.items()}, encoder, levels)
    failures |= {file: broken[content] for file, content in content_of.items() if content in broken}
    contents = sorted(set(content_of.values()) - broken.keys())
    vectors = np.empty((len(contents), len(cache.vector(contents[0])) if contents else 0), np.float32)
    for place, content in enumerate(contents):
        vectors[place] = cache.vector(content)
    indices = {content: place for place, content in enumerate(contents)}
    return Embedded(contents, vectors, {f: indices[c] for f, c in content_of.items() if c in indices}, failures)


def _fill(cache: Cache, files: dict[str, str], encoder: Encoder, levels: Levels) -> dict[str, str]:
    """Add those of `files`, by content, that the cache lacks. Returns the reasons of those that fail."""
    broken, new = dict[str, str](), dict[str, str]()
    for content in filterfalse(cache.has, files):
        if not isinstance(reason := _picture(THUMBNAIL, 3, levels, files[content]), str):
            cache.weights = encoder.model.weights  # only an image that can be read is worth loading the model for
            new = {each: file for each, file in files.items() if each not in broken and not cache.has(each)}
            break
        broken[content] = reason
    log.info("Embedding %s; the cache has %d.", counted(len(new), "new image"), len(files) - len(new) - len(broken))
    return broken | (_embed_new(new, encoder.model, cache, encoder.device, levels) if new else {})


@torch.no_grad()
def _embed_new(
    files: dict[str, str], model: Model, cache: Cache, device: torch.device, levels: Levels
) -> dict[str, str]:
    broken: dict[str, str] = {}
    contents, size = list(files), batch_size(device, model.size)
    batches = [contents[start : start + size] for start in range(0, len(contents), size)]
    decoded = _one_ahead(([files[content] for content in batch] for batch in batches), model, levels)
    with naming_memory("`size`"), tqdm(total=len(files), unit="image", delay=2, disable=None) as bar:
        for batch, results in zip(batches, decoded, strict=True):
            pairs = list(zip(batch, results, strict=True))
            broken |= {content: result for content, result in pairs if isinstance(result, str)}
            if good := [(content, *result) for content, result in pairs if not isinstance(result, str)]:
                readable, pixels, thumbnails = zip(*good, strict=True)
                vectors = model.embed(as_batch(send(np.stack(pixels), device))).cpu().numpy()
                cache.add(zip(readable, vectors, thumbnails, strict=True))
            bar.update(len(batch))
    return broken


def _one_ahead(batches: Iterable[list[str]], model: Model, levels: Levels) -> Iterator[list[Picture | str]]:
    """Threads decode the next batch while this one is embedded."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        waiting = None
        for batch in batches:
            ready, waiting = waiting, threads.map(partial(_picture, model.size, model.channels, levels), batch)
            if ready:
                yield list(ready)
        if waiting:
            yield list(waiting)


def _picture(size: int, channels: int, levels: Levels, file: str) -> Picture | str:
    try:
        image = load_upright(file, max(size, THUMBNAIL), levels)
        pixels = np.atleast_3d(np.asarray(square(image, size, channels)))
        image = image.convert("RGB")
        image.thumbnail((THUMBNAIL, THUMBNAIL))
        image.save(thumbnail := io.BytesIO(), "JPEG", quality=70, comment=b"")
    except Exception as error:
        return why_unreadable(file, error)
    return pixels, thumbnail.getvalue()
