"""From an image as people have it to the pixels of a store."""

import hashlib
import importlib.util
import io
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, UnidentifiedImageError

Item = str | bytes | np.ndarray | Image.Image
"""An image file's path or content, uint8 pixels `[height, width, channels]`, or an open image."""
Shape = tuple[int, int]
"""Size and channels."""

LARGEST_IMAGE = 500_000_000  # pixels
WHITES, OVERSHOOT = (1, 2**8 - 1, 2**12 - 1, 2**16 - 1), 0.05  # resampling leaves a little
SMALL_FILE = 2**16  # bytes
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, struct.error, Image.DecompressionBombError)
GREY_MODES = {"1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F"}


class Decoded(NamedTuple):
    pixels: np.ndarray
    """uint8 `[images, size · size · channels]`; zeros for an image that failed."""
    hashes: np.ndarray
    """int64 `[images, 2]`: of those pixels, and of the pixels at the default shape."""
    failures: dict[int, str]
    """The reasons, by place among the items."""


def decode_all(items: Sequence[Item], shape: Shape, default_shape: Shape, invert: bool = False) -> Decoded:
    pixels = {each: np.zeros((len(items), each[0] ** 2 * each[1]), np.uint8) for each in (shape, default_shape)}
    failures, canvas = {}, Image.new("RGB", (default_shape[0],) * 2)
    for place, item in enumerate(items):
        try:
            for each, images in pixels.items():
                plain = each == (canvas.width, 3) and isinstance(item, str | bytes) and _plain_jpeg(item, canvas)
                images[place] = np.frombuffer(plain or decode(item, *each), np.uint8)
        except UNREADABLE as error:
            failures[place] = why_unreadable(item, error)
    if invert:
        pixels = {each: ~images for each, images in pixels.items()}
    digests = {each: b"".join(hashlib.sha256(image.data).digest()[:8] for image in pixels[each]) for each in pixels}
    hashes = np.stack([np.frombuffer(digests[each], "<i8") for each in (shape, default_shape)], axis=1)
    return Decoded(pixels[shape], hashes, failures)


def decode(item: Item, size: int, channels: int) -> bytes:
    """uint8 `[size, size, channels]`: upright, opaque, and stretched to a square."""
    if isinstance(item, np.ndarray):
        if item.shape == (size, size, channels):
            return item.tobytes()
        item = Image.fromarray(item[..., 0] if item.shape[2] == 1 else item)
    image = _opaque(item) if isinstance(item, Image.Image) else load_upright(item, 2 * size)
    return square(image, size, channels).tobytes()


def load_upright(file: str | bytes, least: int) -> Image.Image:
    """Opaque and of 8 bits. A large JPEG is decoded at down to an eighth of its size, but `least` px or more."""
    with open_image(file) as image:
        if min(image.size) >= 2 * least:
            image.draft(None, (least, least))
        image.load()
        if image.info.keys() & {"exif", "xmp"} and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            ImageOps.exif_transpose(image, in_place=True)
        return _opaque(image)


def square(image: Image.Image, size: int, channels: int) -> Image.Image:
    mode = "L" if channels == 1 else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if image.size != (size, size):
        image = image.resize((size, size), Image.Resampling.LANCZOS, reducing_gap=3)
    return image


def why_unreadable(item: Item, error: Exception) -> str:
    if not isinstance(error, UnidentifiedImageError):
        return getattr(error, "strerror", None) or str(error)
    needs_plugin = isinstance(item, str) and is_heic(item) and not reads_heic()
    return "HEIC needs 'pip install pillow-heif'" if needs_plugin else "not an image"


def _plain_jpeg(file: str | bytes, canvas: Image.Image) -> bytes | None:
    """The pixels of a colour JPEG that fits `canvas` as it is, as a benchmark's do.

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
    try:
        with JpegImagePlugin.JpegImageFile(io.BytesIO(head)) as image:
            return (image.size, image.mode) == ((size, size), "RGB") and not image.info.keys() & {"exif", "xmp"}
    except UNREADABLE:
        return False


def open_image(file: str | bytes) -> Image.Image:
    """Reads the header only. The format is told from the content, whatever the extension."""
    image = Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=_formats())
    if image.width * image.height > LARGEST_IMAGE:
        image.close()
        raise ValueError(f"{image.width}×{image.height} is over the limit of {LARGEST_IMAGE // 10**6} megapixels")
    return image


@contextmanager
def own_pixel_limit() -> Iterator[None]:
    """Set aside Pillow's limit, which is below what some cameras produce. `open_image` has ours."""
    before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = before


def is_heic(file: str) -> bool:
    return file[-5:].lower() in (".heic", ".heif")


def reads_heic() -> bool:
    return importlib.util.find_spec("pillow_heif") is not None


def header(file: str | bytes) -> tuple[int, bool] | None:
    """The shorter side and whether the image is grey, or None if it cannot be read."""
    try:
        with open_image(file) as image:
            return min(image.size), image.mode in GREY_MODES
    except UNREADABLE:
        return None


@cache
def _formats() -> list[str]:
    formats = ["JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF"]
    if reads_heic():
        importlib.import_module("pillow_heif").register_heif_opener()
        formats.append("HEIF")
    return formats


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # more than 8 bits, which `convert` would clip to white
        image = Image.fromarray(_to_bytes(np.nan_to_num(np.asarray(image))))
    return _on_plain_ground(image.convert("RGBA")) if image.has_transparency_data else image


def _to_bytes(values: np.ndarray) -> np.ndarray:
    """From the least range that holds them: instruments keep 8 or 12 bits in files of 16 or 32."""
    whites = WHITES[values.dtype.kind != "f" :]
    white = next((white for white in whites if values.max() <= (1 + OVERSHOOT) * white), 0)
    if not white or values.min() < -OVERSHOOT * white:
        raise ValueError(f"its values run from {values.min():g} to {values.max():g}, not within 0 to {WHITES[-1]}")
    pixels: np.ndarray = (values * (255 / white)).round().clip(0, 255).astype(np.uint8)
    return pixels


def _on_plain_ground(image: Image.Image) -> Image.Image:
    """White, unless the ink is white too."""
    grey, alpha = np.asarray(image.convert("LA")).transpose(2, 0, 1)
    ground = "black" if (grey[alpha > alpha.max() // 2] > 230).all() else "white"
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
