import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power
from scipy.ndimage import gaussian_filter
from sklearn.feature_extraction.image import extract_patches_2d

from tests.helpers import error
from tpn.nets.zca import ZCA, fit_zca


def smooth_images(channels, size=12):
    noise = np.random.default_rng(0).normal(size=(20, size, size, channels))
    return 128 + 200 * gaussian_filter(noise, (0, 1, 1, 1))


def whitened(images):
    pixels = torch.tensor(images).permute(0, 3, 1, 2).float()
    return ZCA(**fit_zca(pixels))(pixels).permute(0, 2, 3, 1)


@pytest.mark.parametrize("channels", [1, 3])
def test_each_pixel_is_the_middle_of_its_whitened_patch(channels):
    images = smooth_images(channels)
    patches = np.concatenate([extract_patches_2d(image, (3, 3)) for image in images]).reshape(-1, 9 * channels)
    covariance = np.cov(patches.T)
    matrix = fractional_matrix_power(covariance + 0.05 * covariance.diagonal().mean() * np.eye(9 * channels), -0.5)
    expected = ((patches - patches.mean(0)) @ matrix.real).reshape(20, 10, 10, 3, 3, channels)[:, :, :, 1, 1]
    assert error(whitened(images)[:, 1:-1, 1:-1], expected) < 1e-4


def test_the_datas_brightness_and_contrast_make_no_difference():
    images = smooth_images(3, size=64)
    assert error(whitened(20 + images / 4), whitened(images)) < 1e-3


def test_blank_images_stay_blank_to_their_edges():
    assert whitened(np.full((2, 8, 8, 3), 200.0)).abs().max() < 1e-3
