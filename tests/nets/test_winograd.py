import numpy as np
import pytest
import torch
import torch.nn.functional as F

from tests.helpers import error
from tpn.nets.kernels import winograd as module
from tpn.nets.kernels.winograd import Conv3x3, winograd


def plain(images, weight, bias):
    return F.conv2d(images, weight, bias, padding=1)


def output_and_gradients(convolve, inputs, dtype):
    inputs = [tensor.to(dtype).requires_grad_() for tensor in inputs]
    output = convolve(*inputs)
    direction = torch.from_numpy(np.random.default_rng(0).normal(size=output.shape)).to(dtype)
    return output, *torch.autograd.grad(output, inputs, direction)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-11), (torch.float32, 2e-4)])
@pytest.mark.parametrize("seed", range(12))
def test_matches_the_direct_convolution_on_any_shape(seed, dtype, tolerance, monkeypatch):
    monkeypatch.setattr(module, "CHUNK_NUMBERS", 8000)
    monkeypatch.setattr(module, "FORWARD_FROM", 64 * (seed > 9))
    monkeypatch.setattr(module, "MANY_FILTERS", 500)
    tile = 4 + seed % 4
    monkeypatch.setattr(module, "POINTS", {tile: module.POINTS[tile]})
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    count, inputs, outputs, height, width = np.random.default_rng(seed).integers(1, [9, 40, 40, 25, 25]).tolist()
    tensors = torch.randn(count, inputs, height, width), torch.randn(outputs, inputs, 3, 3), torch.randn(outputs)
    expected = output_and_gradients(plain, tensors, torch.float64)
    for ours, theirs in zip(output_and_gradients(winograd, tensors, dtype), expected, strict=True):
        assert error(ours, theirs) < tolerance


def test_has_second_derivatives():
    tensors = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in [(2, 2, 5, 4), (3, 2, 3, 3), 3]]
    assert torch.autograd.gradgradcheck(winograd, tensors)


def test_frozen_weights_still_pass_the_gradient_on():
    layer = Conv3x3(32, 32).requires_grad_(False)
    images = torch.randn(8, 32, 16, 16, requires_grad=True)
    (ours,), (theirs,) = (
        torch.autograd.grad(out.square().sum(), images)
        for out in (layer(images), plain(images, layer.weight, layer.bias))
    )
    assert error(ours, theirs) < 1e-4
