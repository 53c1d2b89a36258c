"""From images as people have them to square pixels of 8 bits."""

import hashlib
import io
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin

from episodes.errors import counted, some_of
from episodes.reading.depth import Levels, extent, kind_of, levels_for, to_bytes
from episodes.reading.images import TURNS, File, may_be_deep, own_pixel_limit, read_image, why_unreadable

Item = File | np.ndarray | Image.Image
"""An image file's path or content, pixels `[height, width, channels]`, or an open image."""
Shape = tuple[int, int]
"""Size and channels."""

SMALL_FILE = 2**16  # bytes
MOST_CHECKED, MOST_MEASURED = 4096, 512  # images of a collection, taken evenly, for its levels


class Decoded(NamedTuple):
    pixels: dict[Shape, np.ndarray]
    """uint8 `[images, size, size, channels]`; zeros for an image that failed."""
    failures: dict[int, str]
    """The reasons, by index."""


def decode_all(items: Sequence[Item], shapes: Sequence[Shape], levels: Levels) -> Decoded:
    """Decode every item at each of `shapes`. No item's failure stops the others."""
    pixels = {(size, channels): np.zeros((len(items), size, size, channels), np.uint8) for size, channels in shapes}
    failures, canvas = {}, Image.new("RGB", (shapes[-1][0],) * 2)
    for index, item in enumerate(items):
        try:
            for shape, images in pixels.items():
                plain = shape == (canvas.width, 3) and isinstance(item, str | bytes) and _plain_jpeg(item, canvas)
                images[index].ravel()[:] = np.frombuffer(plain or decode(item, *shape, levels), np.uint8)
        except Exception as error:  # Decoders raise errors of every kind on a damaged file.
            failures[index] = why_unreadable(item, error)
    return Decoded(pixels, failures)


def pixel_hashes(images: np.ndarray) -> np.ndarray:
    """Return int64 `[images]`."""
    return np.frombuffer(b"".join(hashlib.sha256(image.data).digest()[:8] for image in images), "<i8")


def decode(item: Item, size: int, channels: int, levels: Levels) -> bytes:
    """Return uint8 `[size, size, channels]`: upright, opaque, and stretched to a square."""
    if isinstance(item, np.ndarray) and item.shape == (size, size, channels) and item.dtype == np.uint8:
        return item.tobytes()
    return square(load_upright(item, 2 * size, levels), size, channels).tobytes()


def load_upright(item: Item, least: int, levels: Levels) -> Image.Image:
    """Return an opaque image of 8 bits. A large JPEG may come smaller than it is, but has `least` px or more."""
    image, orientation = _read(item, least)
    if isinstance(image, np.ndarray):
        colours, alpha = _split_alpha(image)
        pixels = to_bytes(colours, levels)
        if alpha is not None:
            pixels = np.dstack([pixels, to_bytes(alpha, {kind_of(alpha): [0, float(alpha.max())]})])
        image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if image.has_transparency_data:
        image = _on_plain_ground(image.convert("RGBA"))
    return image.transpose(TURNS[orientation]) if orientation in TURNS else image


def square(image: Image.Image, size: int, channels: int) -> Image.Image:
    mode = "L" if channels == 1 else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if image.size != (size, size):
        image = image.resize((size, size), Image.Resampling.LANCZOS, reducing_gap=3)
    return image


def measure_levels(items: Sequence[Item]) -> Levels:
    """Return the levels of a collection's images of over 8 bits. They are empty if it has none."""

    def measure(item: Item) -> None:
        with suppress(Exception):  # Decoding reports the file.
            if isinstance(image := _read(item, 1)[0], np.ndarray) and image.dtype != np.uint8:
                extents[kind_of(image)].append(extent(_split_alpha(image)[0]))

    deep = [item for item in items[:: 1 + len(items) // MOST_CHECKED] if needs_levels(item)]
    extents: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    with own_pixel_limit(), ThreadPoolExecutor(4) as threads:
        list(threads.map(measure, deep[:: 1 + len(deep) // MOST_MEASURED]))
    return {kind: levels_for(kind, extents[kind]) for kind in sorted(extents)}


def needs_levels(item: Item) -> bool:
    """Tell, without decoding it, whether the image's pixels may depend on the levels."""
    if isinstance(item, str | bytes):
        return may_be_deep(item)
    return item.dtype != np.uint8 if isinstance(item, np.ndarray) else item.mode[0] in "IF"


def describe_failures(failures: list[str]) -> str:
    """From lines of the form `file (reason)` to their counts by reason, and the first few."""
    reasons = Counter(re.sub(r".*? \(((?:[^()]|\([^()]*\))*)\)$", r"\1", line).split(" (")[0] for line in failures)
    kinds = some_of([f"{count}: {reason}" for reason, count in reasons.most_common()], 8)
    return f"{counted(len(failures), 'file')} ({kinds}): {some_of(failures, 3)}"


def _read(item: Item, least: int) -> tuple[Image.Image | np.ndarray, int]:
    image, orientation = read_image(item, least) if isinstance(item, str | bytes) else (item, 1)
    # Pillow would clip deep images to white, and take any fourth band for alpha.
    if isinstance(image, np.ndarray) or image.mode[0] in "IF" or image.mode in ("RGBA", "LA"):
        return np.atleast_3d(np.asarray(image)), orientation
    return image, orientation


def _split_alpha(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the grey or colour bands, and the alpha band if there is one.

    Writers call any last band alpha, near infrared too. A true one is mostly clear, or is often opaque.
    """
    if values.shape[2] % 2:
        return values, None
    colours, band = values[..., :-1], values[..., -1]
    visible, full = np.count_nonzero(band), np.iinfo(band.dtype).max if band.dtype.kind in "iu" else 1
    opaque = np.count_nonzero(band >= 0.98 * full)
    is_alpha = visible <= band.size / 2 or opaque >= visible / 10 or (colours == colours[0, 0]).all()
    return colours, band if is_alpha and band.min() < band.max() else None


def _on_plain_ground(image: Image.Image) -> Image.Image:
    """Lay the image on white, or on black if its ink is white."""
    grey, alpha = np.asarray(image.convert("LA")).transpose(2, 0, 1)
    ground = "black" if (grey[alpha > alpha.max() // 2] > 230).all() else "white"
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), image)


def _plain_jpeg(file: File, canvas: Image.Image) -> bytes | None:
    """Return the pixels of a colour JPEG that fits `canvas` as it is, as a benchmark's do.

    Such files share one header. Parsing it and making an image take longer than decoding, so both are done once.
    """
    if isinstance(file, str):
        with open(file, "rb", buffering=0) as stream:
            file = stream.read(SMALL_FILE)
    head = file[: file.find(b"\xff\xda") + 14]  # through the start of the first scan
    if len(file) < SMALL_FILE and file.endswith(b"\xff\xd9") and _is_plain(head, canvas.width):
        canvas.frombytes(file, "jpeg", "RGB", "")
        return canvas.tobytes()
    return None


@lru_cache(maxsize=16)
def _is_plain(head: bytes, size: int) -> bool:
    with suppress(Exception), JpegImagePlugin.JpegImageFile(io.BytesIO(head)) as image:
        return (image.size, image.mode) == ((size, size), "RGB") and not image.info.keys() & {"exif", "xmp"}
    return False
