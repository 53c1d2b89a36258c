"""Images of over 8 bits, unusual bands, and flawed files."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from episodes.catalog import open_store
from tests.helpers import pattern_images, save_image

PICTURE = pattern_images(1, size=32, channels=3)[0][0]
PICTURE[:2, :2] = 255


def stored(*images, suffix="tif", levels=None, **options):
    for number, image in enumerate(images):
        Path(f"data/{number}").mkdir(parents=True, exist_ok=True)
        if suffix == "tif":
            tifffile.imwrite(f"data/{number}/x.tif", image, **options)
        else:
            encode = imagecodecs.png_encode if suffix == "png" else imagecodecs.jpeg2k_encode
            Path(f"data/{number}/x.{suffix}").write_bytes(encode(np.ascontiguousarray(image)))
    return open_store("data", levels=levels).images.astype(int)


@pytest.mark.parametrize("suffix", ["png", "tif", "jp2"])
@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("bands", [1, 3])
def test_a_collection_has_one_scale(suffix, bits, bands):
    bright = (PICTURE[..., :bands].squeeze() * ((2**bits - 1) / 255)).round().astype(np.uint16)
    dim = bright // 8
    dim[9, 9] = 60_000  # a hot pixel
    first, second = stored(bright, dim, suffix=suffix)
    assert np.array_equal(first, PICTURE[..., :bands])
    assert second[9, 9].min() > 230 and abs(second[10:] - first[10:] / 8).max() < 1


@pytest.mark.parametrize(("scale", "offset"), [(1 / 255, 0), (16.06, 0), (2 / 255, -1), (8, -1000), (4, 29_000)])
def test_floats_keep_their_order_and_most_of_their_levels(scale, offset):
    picture = PICTURE[..., 0].copy()
    picture[-2:, -2:] = 0
    values = (picture * float(scale) + offset).astype(np.float32)
    values[5:9, 5:9], values[12:16, 5:9], picture[5:9, 5:9], picture[12:16, 5:9] = (
        np.nan,
        -9999 if offset else -3.4e38,
        0,
        0,
    )
    assert abs(stored(values, values)[0, ..., 0] - picture).max() <= 1


def test_a_models_levels_win_over_the_datas():
    values = np.full((8, 8), 1000, np.uint16)
    assert stored(values, values).max() == 249
    assert stored(values, values, levels={"integer": [0, 4095]}).max() == 62
    assert open_store("data").levels == {"integer": [0, 1023]}


@pytest.mark.parametrize("options", [{"extrasamples": [0]}, {}, {"planarconfig": "separate", "compression": "lzw"}])
@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257)])
def test_near_infrared_is_not_alpha(options, factor):
    bands = np.dstack([PICTURE, PICTURE[::-1, :, 0] // 2]) * factor
    bands = bands.transpose(2, 0, 1) if "planarconfig" in options else bands
    assert np.array_equal(stored(bands, bands, photometric="rgb", **options)[0], PICTURE)


@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257)])
def test_min_is_white(factor):
    grey = PICTURE[..., :1]
    values = (255 - grey[..., 0]) * factor
    assert np.array_equal(stored(values, values, photometric="miniswhite")[0], grey)


def test_what_cannot_be_read_is_named_and_counted_by_kind(caplog):
    save_image(Path("data/a/fine.png"), PICTURE)
    tifffile.imwrite("data/a/bands.tif", np.zeros((8, 8, 6), np.uint8), photometric="minisblack", planarconfig="contig")
    tifffile.imwrite("data/a/stack.tif", np.zeros((5, 8, 8), np.uint16))
    for name in ("1.CR2", "2.nef", "3.dcm", "4.mp4"):
        Path("data/a", name).write_bytes(bytes(99))
    assert len(open_store("data").skipped) == 6
    for count in ("2: camera RAW", "1: DICOM", "1: video", "1: more than four bands", "1: several pages"):
        assert count in caplog.text


def test_flawed_metadata_costs_neither_the_pixels_nor_the_turn():
    tags = struct.pack("<HHI4s", 274, 3, 1, b"\6") + struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    save_image(Path("data/a/1.png"), np.rot90(PICTURE), exif=exif, icc_profile=bytes(2**21))
    save_image(Path("data/a/2.png"), PICTURE, exif=b"Exif\0\0nonsense")
    jpeg = Path(save_image(Path("data/a/3.jpg"), np.rot90(PICTURE), exif=exif, quality=100, subsampling=0))
    jpeg.write_bytes(jpeg.read_bytes().replace(b"\xff\xdb", b"\xff\xe2\0\x0eICC_PROFILE\0\xff\xdb", 1))
    assert [abs(image.astype(int) - PICTURE).max() < 6 for image in open_store("data").images] == [True] * 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "gif", "webp", "bmp", "jp2"])
def test_no_damaged_file_stops_a_run(suffix):
    rng, whole = (
        np.random.default_rng(0),
        Path(save_image(Path(f"data/a/0.{suffix}"), Image.fromarray(PICTURE))).read_bytes(),
    )
    for number in range(1, 25):
        content = bytearray(whole[: rng.integers(200, len(whole) + 1)])
        content[rng.integers(120)] = rng.integers(256)
        Path(f"data/a/{number}.{suffix}").write_bytes(content)
    store = open_store("data", 32)
    assert len(store.labels) + len(store.skipped) == 25 and store.skipped
