"""Decoding a source into a store's files."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from episodes.duplicates import sketch
from episodes.errors import InputError
from episodes.files import flush_to_disk
from episodes.reading.decode import Item, Shape, decode_all, describe_failures, pixel_hashes
from episodes.reading.images import own_pixel_limit
from episodes.source import Source
from episodes.store import ABOUT_FILE, FORMAT, IMAGES_FILE, INDEX_FILE, NAMES_FILE, UNLABELLED

PROCESSES_FROM = 4000  # images; for fewer, starting processes costs more than Python's lock does
CHUNK = 512  # images in one job, at most
FLUSH_EVERY = 12  # jobs
Chunk = tuple[np.ndarray, np.ndarray, dict[int, str]]
"""Some images' hashes `[images, 2]`, at the store's shape and at the default one, their sketches, and the failures."""


def build_store(source: Source, name: str, size: int, channels: int, folder: Path) -> None:
    """Make the store `folder`, whole or not at all. Unreadable images are left out and listed."""
    needed, free = len(source.labels) * size * size * channels, shutil.disk_usage(folder.parent).free
    if needed > free:
        raise InputError(
            f"{name} needs {needed / 1e9:.2f} GB in {folder.parent}, which has {free / 1e9:.2f} GB free; "
            "make room, or set TPN_CACHE to a folder on another disk."
        )
    draft = folder.with_name(f".{folder.name}.{os.getpid()}")
    draft.mkdir()
    try:
        with own_pixel_limit():  # around the threads' own, so that they cannot put it back under each other
            _write(source, name, size, channels, draft)
        for path in draft.iterdir():
            flush_to_disk(path)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write(source: Source, name: str, size: int, channels: int, folder: Path) -> None:
    count, done, hashes, sketches = len(source.labels), 0, [], []
    failures: dict[int, str] = {}
    (folder / IMAGES_FILE).touch()
    with tqdm(total=count, desc=f"Preparing {name}", unit=" images", leave=False, disable=None) as bar:
        for part, sketched, failed in _decode_in_parallel(source, (size, channels), folder / IMAGES_FILE):
            failures |= {done + place: reason for place, reason in failed.items()}
            hashes.append(part)
            sketches.append(sketched)
            done += len(part)
            bar.update(len(part))
            if len(hashes) % FLUSH_EVERY == 0:  # while the workers decode, not all at the end
                flush_to_disk(folder / IMAGES_FILE)
    if done != count:
        raise ValueError(f"it has {count} labels but {done} images")
    files = source.images if isinstance(source.images, list) else None
    skipped = [f"{files[row] if files else f'image {row}'} ({reason})" for row, reason in failures.items()]
    if len(failures) == count:
        raise InputError(f"No image of {name} can be read; put right these {describe_failures(skipped)}.")
    kept = np.delete(np.arange(count), list(failures))
    labels, class_names = _tidy_classes(source, source.labels[kept])
    splits = np.broadcast_to(source.splits, count)[kept].astype(np.int8)
    _close_gaps(folder / IMAGES_FILE, kept, size * size * channels)
    own, keys = np.concatenate(hashes)[kept].T
    sketched = np.concatenate(sketches)[kept] * np.int8(not source.independent)
    np.savez(folder / INDEX_FILE, labels=labels, splits=splits, hashes=own, keys=keys, sketches=sketched)
    if files:
        (folder / NAMES_FILE).write_text(json.dumps([files[row] for row in kept]))
    about = {
        "format": FORMAT,
        "name": name,
        "shape": [size, size, channels],
        "default_shape": source.default_shape,
        "own_size": source.size,
        "class_names": class_names,
        "named": source.named,
        "skipped": skipped,
        "levels": source.levels,
    }
    (folder / ABOUT_FILE).write_text(json.dumps(about))


def _tidy_classes(source: Source, labels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Only the classes that have images, in order of name, so that every layout numbers them alike."""
    present = sorted(set(labels.tolist()) - {UNLABELLED}, key=lambda label: source.class_names[label])
    numbers = np.full(len(source.class_names) + 1, UNLABELLED, np.int64)
    numbers[present] = range(len(present))
    return numbers[labels], [source.class_names[label] for label in present]


def _close_gaps(path: Path, kept: np.ndarray, image_bytes: int) -> None:
    """Move the `kept` images up over the places of the unreadable ones."""
    with path.open("r+b") as file:
        for row in np.flatnonzero(kept != np.arange(len(kept))).tolist():
            file.seek(kept[row] * image_bytes)
            image = file.read(image_bytes)
            file.seek(row * image_bytes)
            file.write(image)
        file.truncate(len(kept) * image_bytes)


def _decode_in_parallel(source: Source, shape: Shape, path: Path) -> Iterator[Chunk]:
    """Yield each chunk's results, in order."""
    from joblib import Parallel, delayed  # only a first run pays for the import

    items, count = iter(source.images), len(source.labels)
    first = list(islice(items, 1))
    in_processes = count >= PROCESSES_FROM and all(isinstance(item, str | bytes) for item in first)
    # Threads that only copy would just wait for Python's lock.
    only_copied = all(
        isinstance(item, np.ndarray) and item.shape[1:] == shape == source.default_shape for item in first
    )
    items, length = chain(first, items), min(CHUNK, 1 + count // 128)
    settings = replace(source, images=[], labels=source.labels[:0], class_names=[], splits=0)  # all that a worker needs
    jobs = (
        delayed(_decode_into)(path, number * length, chunk, shape, settings)
        for number, chunk in enumerate(iter(lambda: list(islice(items, length)), []))
    )
    kind = "processes" if in_processes else "threads"
    yield from Parallel(1 if only_copied else -1, prefer=kind, return_as="generator", batch_size=1)(jobs)


def _decode_into(path: Path, row: int, items: Sequence[Item], shape: Shape, source: Source) -> Chunk:
    """Each worker writes its own pixels: sending them back to one writer costs as much as decoding them."""
    with own_pixel_limit():
        pixels, failures = decode_all(items, [shape, source.default_shape], source.levels)
    if source.invert:
        pixels = {each: ~images for each, images in pixels.items()}
    with path.open("r+b") as file:
        file.seek(row * pixels[shape][0].nbytes)
        file.write(pixels[shape].data)
    hashes = {each: pixel_hashes(images) for each, images in pixels.items()}
    return np.stack([hashes[shape], hashes[source.default_shape]], 1), sketch(pixels[source.default_shape]), failures
