import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from episodes.augment import geometry, randaugment
from episodes.augment import views as ops
from episodes.config import Augment
from episodes.pixels import as_batch
from episodes.seeding import generator
from tests.helpers import pattern_images

PIXELS = pattern_images(4, each=1, size=24, channels=3)[0]
IMAGES = as_batch(torch.from_numpy(PIXELS))


def as_pixels(images):
    return images.permute(0, 2, 3, 1).numpy()


def test_no_amounts_change_nothing():
    assert torch.equal(ops.augment(IMAGES, Augment(), False, generator(0, "test")), IMAGES)


@pytest.mark.parametrize("kind", ["shift", "rotate", "zoom", "shear", "elastic", "colour", "cutout"])
def test_each_image_draws_its_own_and_a_seed_repeats_them(kind):
    copies = IMAGES[:1].expand(6, -1, -1, -1)
    first, second = (ops.augment(copies, Augment(**{kind: 0.5}), False, generator(0, "test")) for _ in range(2))
    assert len(first.unique(dim=0)) == 6
    assert torch.equal(first, second)


def test_about_half_are_mirrored():
    results = ops.augment(IMAGES[:1].expand(200, -1, -1, -1), Augment(), True, generator(0, "test"))
    same, mirrored = ((results - image).abs().amax((1, 2, 3)) < 0.01 for image in (IMAGES[0], IMAGES[0].flip(2)))
    assert (same ^ mirrored).all()
    assert 75 < mirrored.sum() < 125


def affine(*matrix):
    return lambda image, amount: image.transform(
        image.size,
        Image.Transform.AFFINE,
        [base + amount * step for base, step in zip((1, 0, 0, 0, 1, 0), matrix, strict=True)],
    )


def enhance(kind):
    return lambda image, amount: kind(image).enhance(amount)


PILLOW = {
    "identity": lambda image, _: image,
    "autocontrast": lambda image, _: ImageOps.autocontrast(image),
    "equalize": lambda image, _: ImageOps.equalize(image),
    "brightness": enhance(ImageEnhance.Brightness),
    "colour": enhance(ImageEnhance.Color),
    "contrast": enhance(ImageEnhance.Contrast),
    "sharpness": enhance(ImageEnhance.Sharpness),
    "posterize": lambda image, bits: ImageOps.posterize(image, int(bits)),
    "solarize": ImageOps.solarize,
    "rotate": Image.Image.rotate,
    "shear_x": affine(0, 1, 0, 0, 0, 0),
    "shear_y": affine(0, 0, 0, 1, 0, 0),
    "translate_x": affine(0, 0, 32, 0, 0, 0),
    "translate_y": affine(0, 0, 0, 0, 0, 32),
}


@pytest.mark.parametrize("channels", [1, 3])
def test_each_operation_of_randaugment_matches_pillow_in_one_mixed_batch(channels, device):
    rng = np.random.default_rng(0)
    pixels = pattern_images(14 * 6, each=1, size=32, channels=channels)[0]
    pixels[:14] = 77  # flat images, which some operations must leave alone
    chosen = np.concatenate([rng.permutation(14) for _ in range(6)])
    amounts = rng.uniform(*randaugment.RANGES[chosen].T)
    results = as_pixels(randaugment.apply(as_batch(torch.from_numpy(pixels).to(device)), chosen, amounts).cpu())
    assert set(randaugment.OPERATIONS) == set(PILLOW)
    for image, operation, amount, ours in zip(pixels, chosen, amounts, results, strict=True):
        name = randaugment.OPERATIONS[operation]
        wrong = abs(ours.squeeze() - PILLOW[name](Image.fromarray(image.squeeze()), amount)) > 1.5  # Pillow rounds
        assert wrong.mean() <= (0.005 if name in randaugment.GEOMETRY else 0), name


def test_randaugment_is_drawn_for_each_image():
    results = randaugment.randaugment(IMAGES[:1].expand(50, -1, -1, -1), 2, generator(0, "test"))
    assert len(results.unique(dim=0)) > 45


def test_cutout_matches_pillow():
    corners, sides = np.array([[2, 9], [-3, 0], [20, 15], [5, 5]]), np.array([4, 7, 12, 1])
    results = as_pixels(geometry.cutout(IMAGES, corners, sides))
    for image, (x, y), side, ours in zip(PIXELS, corners, sides, results, strict=True):
        theirs = Image.fromarray(image)
        ImageDraw.Draw(theirs).rectangle((x, y, x + side - 1, y + side - 1), (127, 127, 127))
        assert np.array_equal(ours, theirs)


def test_a_shift_alone_is_a_crop_of_the_padded_image():
    results = as_pixels(ops.augment(IMAGES, Augment(shift=0.125), False, generator(0, "test")))
    for image, ours in zip(PIXELS, results, strict=True):
        padded = np.pad(image, [(3, 3), (3, 3), (0, 0)], "symmetric")
        assert any(np.array_equal(ours, padded[y : y + 24, x : x + 24]) for y in range(7) for x in range(7))


def test_warp_matches_pillow():
    matrices = np.eye(2, 3) + np.random.default_rng(0).uniform(-0.2, 0.2, (4, 2, 3))
    for image, matrix, ours in zip(PIXELS, matrices, as_pixels(geometry.warp(IMAGES, matrices)), strict=True):
        in_pixels = np.c_[matrix[:, :2], 12 * (matrix[:, 2] + 1 - matrix[:, :2].sum(1))]
        theirs = Image.fromarray(image).transform(
            (24, 24), Image.Transform.AFFINE, in_pixels.ravel().tolist(), Image.Resampling.BILINEAR
        )
        assert abs(ours - theirs)[7:-7, 7:-7].max() < 1.5


def test_the_eight_orientations():
    expected = [np.rot90(start, turns) for start in (PIXELS[0], PIXELS[0][:, ::-1]) for turns in range(4)]
    assert np.array_equal(as_pixels(geometry.orient(IMAGES[[0] * 8], np.arange(8))), expected)


def test_a_share_of_the_images_is_spared():
    copies = IMAGES[:1].expand(400, -1, -1, -1)
    views = ops.augment(copies, Augment(rotate=30, colour=0.5, spare=0.25), False, generator(0, "test"))
    assert (views == copies).flatten(1).all(1).float().mean() == pytest.approx(0.25, abs=0.06)
