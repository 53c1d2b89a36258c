from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from episodes.reading.decode import decode_all
from tests.helpers import pattern_images, save_image

PICTURE = pattern_images(1, size=32, channels=3)[0][0]


def decoded(image, name="image.png", channels=3, size=32, **options):
    pixels, failures = decode_all([save_image(Path(name), image, **options)], [(size, channels)], {})
    assert not failures
    return pixels[size, channels][0].astype(int)


@pytest.mark.parametrize(
    ("name", "options"), [("a.BMP", {}), ("a.tif", {}), ("a.webp", {"lossless": True}), ("a.jpg", {"format": "PNG"})]
)
def test_lossless_formats(name, options):
    assert np.array_equal(decoded(PICTURE, name, **options), PICTURE)


def test_exif_rotation_is_undone():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(decoded(np.rot90(PICTURE), exif=exif), PICTURE)


def test_cmyk_and_palette():
    assert np.array_equal(decoded(Image.fromarray(PICTURE).convert("CMYK"), "a.tiff"), PICTURE)
    palette = Image.fromarray(PICTURE).quantize()
    assert np.array_equal(decoded(palette, "a.gif"), palette.convert("RGB"))


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_sixteen_bits_are_scaled(name):
    assert np.array_equal(decoded(PICTURE[..., 0].astype(np.uint16) * 257, name, channels=1), PICTURE[..., :1])


@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_a_clear_ground_stays_visible(ink):
    image = np.full((32, 32, 4), ink, np.uint8)
    image[..., 3] = 255 * np.eye(32)
    assert np.array_equal(decoded(image)[..., 0], np.where(np.eye(32), ink, 255 - ink))


def test_a_large_jpeg_is_close_to_decoding_in_full():
    photo = Image.fromarray(PICTURE).resize((1600, 1200), Image.Resampling.BICUBIC)
    ours = decoded(photo, "a.jpg", size=84, quality=95)
    with Image.open("a.jpg") as full:
        assert abs(ours - full.resize((84, 84), Image.Resampling.LANCZOS)).mean() < 1


@pytest.mark.parametrize("name", ["a.avif", "a.heic", "a.JPG"])
def test_lossy_formats(name):
    pytest.importorskip("pillow_heif").register_heif_opener()
    smooth = Image.fromarray(PICTURE[:2, :2]).resize((32, 32), Image.Resampling.BILINEAR)
    assert abs(decoded(smooth, name, quality=95) - smooth).mean() < 3


@pytest.mark.parametrize("name", ["a.jpg", "a.tiff", "a.webp"])
def test_exif_rotation_in_other_formats(name):
    exif = Image.Exif()
    exif[0x0112] = 8
    upright = np.tile(np.linspace(0, 255, 32).astype(np.uint8)[:, None, None], (1, 32, 3))
    assert abs(decoded(np.rot90(upright, -1), name, exif=exif) - upright).mean() < 3


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"subsampling": 1}, {"progressive": True}])
def test_a_jpeg_of_the_right_size_has_pillows_pixels_and_a_cut_one_fails(options):
    files = [save_image(Path(f"{index}.jpg"), image, **options) for index, image in enumerate([PICTURE, ~PICTURE])]
    pixels, failures = decode_all([*files, Path("0.jpg").read_bytes()[:-80]], [(32, 3)], {})
    for file, ours in zip(files, pixels[32, 3][:2], strict=True):
        with Image.open(file) as theirs:
            assert ours.tobytes() == theirs.tobytes()
    assert list(failures) == [2] and "truncated" in failures[2]
