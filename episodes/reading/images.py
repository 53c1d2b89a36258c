"""Reading one image file: upright, with the bands and the depth that it has."""

import importlib.util
import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

File = str | bytes
"""An image file's path, or its content."""

LARGEST_IMAGE = 500_000_000  # pixels
GREY_MODES = {"1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F"}
PNG, JPEG, TIFF = b"\x89PNG", b"\xff\xd8", (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_2000 = (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")
NOT_PICTURES = {"EPS", "WMF", "BUFR", "GRIB", "HDF5", "MPEG", "ICO", "CUR", "ICNS"}  # programs, stubs and icons
READABLE = ".jpg .jpeg .jfif .png .webp .bmp .tif .tiff .gif .avif .jp2 .j2k .ppm .pgm .pbm .tga .psd".split()  # noqa: SIM905
OTHER_KINDS = {
    extension: kind
    for kind, extensions in {
        "HEIC, which needs 'pip install pillow-heif'": ".heic .heif",
        "camera RAW": ".arw .cr2 .cr3 .crw .dng .nef .nrw .orf .pef .raf .raw .rw2 .srw",
        "DICOM": ".dcm .dicom",
        "video": ".3gp .avi .m4v .mkv .mov .mp4 .mpeg .mpg .mts .webm .wmv",
        "a format that Pillow cannot read": ".czi .exr .jxl .lif .nd2 .nii .nii.gz .svg",
    }.items()
    for extension in extensions.split()
}
EXTENSIONS = (*READABLE, *OTHER_KINDS)
"""Of files that look like pictures. They are read whatever their extension, and reported if they have one of these."""
TURNS = dict(zip(range(2, 9), map(Image.Transpose, (0, 3, 1, 5, 4, 6, 2)), strict=True))  # by EXIF's orientation


def read_image(file: File, least: int = 0) -> tuple[Image.Image | np.ndarray, int]:
    """Return the image and its EXIF orientation. What Pillow would damage comes as an array `[height, width, bands]`.

    A large JPEG is decoded at down to an eighth of its size, but to `least` px or more.
    """
    start = _content(file, 32)
    if start.startswith(TIFF) and (found := _read_tiff(file)):
        return found
    if _is_deep_png(start) or start.startswith(JPEG_2000):
        import imagecodecs

        with _open(file) as image:  # which checks its size
            orientation = _orientation(image)
        decode: Any = imagecodecs.png_decode if start.startswith(PNG) else imagecodecs.jpeg2k_decode
        return np.atleast_3d(decode(_content(file))), orientation
    try:
        return _load(file, least)
    except Exception:
        if start.startswith((PNG, JPEG)):  # The flaw may be in the metadata alone.
            for keep_exif in (True, False):
                with suppress(Exception):
                    return _load(_without_metadata(_content(file), keep_exif), least)
        raise


def header(file: File) -> tuple[int, bool] | None:
    """Return the shorter side and whether the image is grey, or None if the file is not a readable image."""
    try:
        start = _content(file, 32)
        if start.startswith(TIFF):
            with _tiff(file) as (page, _):
                grey = page.samplesperpixel - _has_alpha(page) == 1 and page.photometric < 2
                return min(page.imagewidth, page.imagelength), grey
        if start.startswith(PNG):
            return min(struct.unpack(">II", start[16:24])), start[25] in (0, 4)
        with _open(file) as image:
            return min(image.size), image.mode in GREY_MODES
    except Exception:
        return None


def may_be_deep(file: File) -> bool:
    """Tell from the first bytes whether the image can have over 8 bits."""
    try:
        start = _content(file, 32)
    except OSError:
        return False
    return _is_deep_png(start) or start.startswith((*TIFF, *JPEG_2000, b"P2", b"P5", b"Pf", b"SIMPLE"))


def why_unreadable(file: object, error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    name = file.lower() if isinstance(file, str) else ""
    kind = next((kind for extension, kind in OTHER_KINDS.items() if name.endswith(extension)), None)
    if kind and not (is_heic(name) and reads_heic()):
        return kind
    return "not an image" if isinstance(error, UnidentifiedImageError) else str(error) or type(error).__name__


def is_heic(file: str) -> bool:
    return file[-5:].lower() in (".heic", ".heif")


def reads_heic() -> bool:
    return importlib.util.find_spec("pillow_heif") is not None


@contextmanager
def own_pixel_limit() -> Iterator[None]:
    """Set aside Pillow's limit, which is below what some cameras produce. Ours is `LARGEST_IMAGE`."""
    before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = before


def _load(file: File, least: int) -> tuple[Image.Image, int]:
    with _open(file) as image:
        if least and min(image.size) >= 2 * least:
            image.draft(None, (least, least))
        image.load()
        return image, _orientation(image)


@contextmanager
def _open(file: File) -> Iterator[Image.Image]:
    """Read the header only. The format is told from the content, whatever the extension."""
    with Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=_formats()) as image:
        _check_size(*image.size)
        yield image


def _check_size(width: int, height: int) -> None:
    if width * height > LARGEST_IMAGE:
        raise ValueError(f"{width}×{height} is over the limit of {LARGEST_IMAGE // 10**6} megapixels")


@cache
def _formats() -> list[str]:
    if reads_heic():
        importlib.import_module("pillow_heif").register_heif_opener()
    Image.init()
    # A format with no signature could claim any file.
    signed = [name for name, (_, accept) in Image.OPEN.items() if accept and name not in NOT_PICTURES]
    return ["JPEG", "PNG", *signed, "TGA"]


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Flawed metadata must not cost the pixels.
        if image.info.keys() & {"exif", "xmp"}:
            return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _without_metadata(content: bytes, keep_exif: bool) -> bytes:
    """Return a PNG or JPEG with only the parts that its pixels depend on."""
    if content.startswith(PNG):
        parts, at = [content[:8]], 8
        while at < len(content):
            kind, end = content[at + 4 : at + 8], at + 12 + int.from_bytes(content[at : at + 4])
            if kind in (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND") or (keep_exif and kind == b"eXIf"):
                parts.append(content[at:end])
            at = end
        return b"".join(parts)
    parts, at = [JPEG], 2
    while (marker := content[at + 1]) != 0xDA:  # the start of the scan
        end = at + 2 + int.from_bytes(content[at + 2 : at + 4])
        if marker < 0xE0 or marker == 0xEE or (keep_exif and marker == 0xE1):  # 0xEE says how colours are coded
            parts.append(content[at:end])
        at = end
    return b"".join([*parts, content[at:]])


@contextmanager
def _tiff(file: File) -> Iterator[tuple[Any, int]]:
    """Give the first page, and the count of pages that are neither thumbnails nor masks."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(file) if isinstance(file, bytes) else file) as tiff:
        first = tiff.pages.first
        alike = sum(page.shape == first.shape and not getattr(page, "subfiletype", 0) & 5 for page in tiff.pages)
        yield first, max(alike, first.imagedepth)


def _read_tiff(file: File) -> tuple[np.ndarray, int] | None:
    """Return None for the ordinary TIFFs, which Pillow reads rightly."""
    with _tiff(file) as (page, pages):
        bands, photometric = page.samplesperpixel, page.photometric
        _check_size(page.imagewidth, page.imagelength)
        if (page.is_reduced and page.subifds) or photometric in (32803, 34892):  # a thumbnail, or the sensor's values
            raise ValueError("camera RAW")
        if pages > 1:
            raise ValueError("several pages; save each as a file")
        if photometric > 2 or (page.dtype in (bool, np.uint8) and bands == (3 if photometric == 2 else 1)):
            return None
        if bands > 4:
            raise ValueError("more than four bands; save the one or three that matter")
        values = np.atleast_3d(np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray())
        if photometric == 0:  # min-is-white
            values[..., 0] = (2**page.bitspersample - 1 if values.dtype.kind == "u" else 0) - values[..., 0]
        if bands % 2 == 0 and not _has_alpha(page):
            values = values[..., :3] if bands == 4 else np.pad(values, [(0, 0), (0, 0), (0, 1)])
        return values, int(page.tags.valueof(ExifTags.Base.Orientation, 1))


def _has_alpha(page: Any) -> bool:
    return page.samplesperpixel % 2 == 0 and any(page.extrasamples[-1:])


def _is_deep_png(start: bytes) -> bool:
    return start.startswith(PNG) and start[24:25] == b"\x10"


def _content(file: File, most: int | None = None) -> bytes:
    if isinstance(file, bytes):
        return file[:most]
    with open(file, "rb", buffering=0) as stream:
        return stream.read(most or -1)
