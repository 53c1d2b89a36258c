import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.helpers import error
from tpn.nets.conv4 import Conv4
from tpn.nets.kernels.block import Block
from tpn.nets.kernels.first_block import FirstBlock
from tpn.nets.scale import ScaleNetwork

CASES = {
    "first, colour": (lambda: FirstBlock(3, 64), (7, 3, 84, 84)),
    "first, grey and odd": (lambda: FirstBlock(1, 64), (50, 1, 29, 31)),
    "first, past 16-bit indices": (lambda: FirstBlock(3, 8), (2, 3, 190, 190)),
    "later": (lambda: Block(64, 64), (9, 64, 21, 21)),
    "later, padded pool": (lambda: Block(32, 48, pool_padding=1), (10, 32, 15, 16)),
}


def plain(block, images):
    convolved = F.conv2d(images, block.conv.weight, block.conv.bias, padding=1)
    return F.max_pool2d(block.norm(convolved).relu(), 2, padding=block.pool_padding)


def prepared(case):
    make, shape = CASES[case]
    block = make()
    nn.init.normal_(block.norm.weight)  # of both signs
    nn.init.normal_(block.norm.bias)
    nn.init.uniform_(block.norm.running_var, 500, 900)
    return block, (torch.rand(shape) * 255).contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("input_gradient", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-3)])
def test_matches_plain_float64(case, training, input_gradient, dtype, tolerance):
    block, images = prepared(case)
    ours, theirs = block.train(training).to(dtype), copy.deepcopy(block).double()
    our_images, their_images = (
        images.to(kind, copy=True).requires_grad_(input_gradient) for kind in (dtype, torch.float64)
    )
    output, expected = ours(our_images), plain(theirs, their_images)
    assert error(output, expected) < tolerance
    for result in (output, expected):
        result.square().mean().backward()
    for (name, mine), other in zip(ours.named_parameters(), theirs.parameters(), strict=True):
        if name == "conv.bias" and training:
            assert mine.grad.abs().max() < 1e-4
        else:
            assert error(mine.grad, other.grad) < 10 * tolerance, name
    if input_gradient:  # by the norm: in float32 a near tie in the pool can go to the other pixel
        assert (our_images.grad - their_images.grad).norm() < 20 * tolerance * their_images.grad.norm()
    for mine, other in zip(ours.buffers(), theirs.buffers(), strict=True):
        torch.testing.assert_close(mine.double(), other.double(), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("case", [*CASES, "first, on smooth images"])
def test_in_bfloat16_it_is_as_near_to_float64_as_plain_autocast_is(case):
    block, images = prepared(case if case in CASES else "first, colour")
    if case not in CASES:
        images = F.interpolate(255 * torch.rand(24, 3, 12, 12), 84, mode="bilinear")
    blocks, errors = [block, copy.deepcopy(block), copy.deepcopy(block).double()], []
    with torch.autocast("cpu"):
        outputs = [blocks[0](images), plain(blocks[1], images), plain(blocks[2], images.double())]
    direction = torch.randn_like(outputs[2])
    for each, output in zip(blocks, outputs, strict=True):
        (output * (output + direction)).mean().backward()
        errors.append([output.detach(), each.conv.weight.grad, each.norm.weight.grad, each.norm.running_var])
    assert outputs[0].dtype == torch.bfloat16
    for ours, theirs, exact in zip(*errors, strict=True):
        assert (ours - exact).norm() < 2 * (theirs - exact).norm() + 0.01 * exact.norm()


@pytest.mark.parametrize("case", ["first, grey and odd", "later, padded pool"])
def test_second_derivatives_match(case):
    block, images = prepared(case)
    block, images = block.double(), images.double()
    weights = [block.conv.weight, block.norm.weight, block.norm.bias]

    def curvature(output):
        gradients = torch.autograd.grad(output.square().mean(), weights, create_graph=True)
        return torch.autograd.grad(sum(gradient.square().sum() for gradient in gradients), weights)

    for ours, theirs in zip(curvature(block(images)), curvature(plain(block, images)), strict=True):
        assert error(ours, theirs) < 1e-8


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("half", [False, True])
@torch.no_grad()
def test_inference_matches_plain_float64(case, half):
    block, images = prepared(case)
    with torch.autocast("cpu", enabled=half):
        output = block.eval()(images)
    assert error(output, plain(block.double(), images.double())) < (0.02 if half else 1e-4)


def test_bright_images_of_low_contrast_keep_their_variance():
    block, images = FirstBlock(3, 64), 250 + torch.rand(20, 3, 40, 40)
    assert error(block(images), plain(copy.deepcopy(block).double(), images.double())) < 1e-3


def test_another_kind_of_norm_is_obeyed():
    block, images = prepared("first, colour")
    block.norm = nn.GroupNorm(4, 64)
    assert error(block(images), plain(block, images)) < 1e-5


@pytest.mark.parametrize("size", [28, 33, 84, 130])
@pytest.mark.parametrize("channels", [1, 3])
def test_any_size_gives_one_sigma_an_image(size, channels):
    maps = Conv4(channels)(torch.rand(3, channels, size, size))
    assert maps.shape == (3, 64, size // 16, size // 16)
    assert ScaleNetwork(64)(maps).shape == (3,)


def test_works_under_torch_func():
    encoder, images = Conv4(1).eval(), torch.rand(12, 1, 28, 28)
    weights = dict(encoder.named_parameters())
    functional = torch.func.grad(lambda given: torch.func.functional_call(encoder, given, images).sum())(weights)
    encoder(images).sum().backward()
    assert error(encoder[0].conv.weight.grad, functional["0.conv.weight"]) < 1e-2
