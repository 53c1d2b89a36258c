"""A 3×3 convolution with a quarter to a fifth of the multiplications, for CPUs.

Lavin and Gray, *Fast Algorithms for Convolutional Neural Networks*, 2016. On each tile `d` of the image,

    conv(d, g) = Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A

so the sum over channels is one batched matrix product. `B` and `A`, with the tiling and padding folded in, are sparse
matrices over pixels. `embedding_bag` multiplies by those at nearly the speed of a copy.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor, nn
from torch.nn.grad import conv2d_input, conv2d_weight

from tpn.nets.kernels.eager import empty_maps, is_eager_cpu, working_type

# Where the polynomials are evaluated, by side of the output tile. Float32 errors are under 1e-5, and 1e-4 for 7.
POINTS = {
    4: (0, 1, -1, 2, -0.5),
    5: (0, 1, -1, 2, -2, 0.5),
    6: (0, 1, -1, 2, -2, 0.5, -0.5),
    7: (0, 0.4, -0.4, 5 / 6, -5 / 6, 1.5, -1.5, 3),
}
MOST_LANES = 2
CHUNK_NUMBERS = 2**19  # of input at a time, so that every intermediate stays in the cache
MANY_FILTERS, CHUNK_PIXELS = 128 * 128, 2**13
FORWARD_FROM = 64  # channels. With fewer, only the backward pass is faster than PyTorch's.


class Conv3x3(nn.Conv2d):
    """`nn.Conv2d(inputs, outputs, 3, padding=1)`, by Winograd's algorithm where that is faster."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        return convolve(input, self.weight, self.bias)


def convolve(images: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `F.conv2d(images, weight, bias, padding=1)` by the faster algorithm."""
    if is_eager_cpu(images) and winograd_pays(images, weight):
        return winograd(images, weight, bias)
    return F.conv2d(images, weight, bias, padding=1)


def winograd_pays(images: Tensor, weight: Tensor) -> bool:
    """As measured: the direct convolution is faster on few channels, small maps or a small batch."""
    channels, side = min(weight.shape[:2]), min(images.shape[2:])
    if working_type(images) == torch.bfloat16:  # whose 8 bits the transforms would use up
        return False
    return channels >= 32 and side >= (6 if channels >= 64 else 14) and images[:, 0].numel() >= 2048


def winograd(images: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.conv2d(images, weight, bias, padding=1)` for `[images, in, height, width]` and `[out, in, 3, 3]`."""
    output: Tensor = _Winograd.apply(images, weight, bias)
    return output


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(images, weight)
        if min(weight.shape[:2]) < FORWARD_FROM:
            return F.conv2d(images, weight, bias, padding=1)
        output, _ = _convolve(images, weight)
        return output if bias is None else output.add_(bias[:, None, None])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        images, weight = ctx.saved_tensors
        for_images, for_weight, for_bias = ctx.needs_input_grad
        weight_grad: Tensor | None
        if torch.is_grad_enabled():  # a second derivative is wanted, and these two have one
            images_grad = conv2d_input(images.shape, weight, grad, padding=1)
            weight_grad = conv2d_weight(images, weight.shape, grad, padding=1) if for_weight else None
        else:
            images_grad, mirrored = _convolve(grad, _adjoint(weight), images if for_weight else None)
            weight_grad = None if mirrored is None else _adjoint(mirrored)
        return images_grad if for_images else None, weight_grad, grad.sum((0, 2, 3)) if for_bias else None


def _adjoint(weight: Tensor) -> Tensor:
    return weight.transpose(0, 1).flip(2, 3)


def _convolve(images: Tensor, weight: Tensor, partner: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
    """The convolution, and the gradient by `weight` of its dot product with `partner`. Both use the same tiles."""
    outputs, inputs, height, width = *weight.shape[:2], *images.shape[2:]
    # A larger tile has fewer products for each pixel, but dearer transforms and more waste at the edges.
    tile = min(POINTS, key=lambda tile: -(-height // tile) * -(-width // tile) * (tile + 2) ** 2 * (tile + 6))
    # Tiles are laid out in lanes, so that a thread finds what it wrote in its own cache at each stage.
    lanes = math.gcd(len(images), torch.get_num_threads(), MOST_LANES)
    pixels = CHUNK_NUMBERS // max(inputs, outputs)
    if inputs * outputs >= MANY_FILTERS:  # reading those then costs more than the tiles do, so it is done seldom
        lanes, pixels = 1, CHUNK_PIXELS
    chunk = lanes * max(1, pixels // (lanes * height * width))
    transform = _filter_transform(tile, weight.dtype).repeat(lanes, 1)
    filters = (transform @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(-1, inputs, outputs)
    filters_grad = None if partner is None else torch.zeros_like(filters)
    output = empty_maps((len(images), outputs, height, width), images.dtype)
    for start in range(0, len(images), chunk):
        rows = slice(start, start + chunk)
        plan = _plan(lanes, len(output[rows]), height, width, tile, images.dtype)
        tiles = _apply(plan.tile_input, images[rows].permute(0, 2, 3, 1)).view(len(filters), -1, inputs)
        output[rows] = _apply(plan.untile_output, tiles @ filters).view(-1, height, width, outputs).movedim(3, 1)
        if partner is not None and filters_grad is not None:
            partner_tiles = _apply(plan.tile_output, partner[rows].permute(0, 2, 3, 1))
            filters_grad.baddbmm_(tiles.mT, partner_tiles.view(len(filters), -1, outputs))
    if filters_grad is not None:
        filters_grad = transform.T @ filters_grad.flatten(1)
        filters_grad = filters_grad.view(3, 3, inputs, outputs).permute(3, 2, 0, 1)
    return output, filters_grad


class _Sparse(NamedTuple):
    columns: Tensor
    row_starts: Tensor
    values: Tensor


class _Plan(NamedTuple):
    """Maps between pixels `[image, y, x]` and tiles `[lane, point y, point x, image, tile y, tile x]`, axis by axis."""

    tile_input: list[_Sparse]
    tile_output: list[_Sparse]
    untile_output: list[_Sparse]


def _apply(matrices: list[_Sparse], rows: Tensor) -> Tensor:
    rows = rows.detach().contiguous().flatten(0, -2)
    for columns, row_starts, values in matrices:
        rows = F.embedding_bag(
            columns, rows, row_starts, mode="sum", per_sample_weights=values, include_last_offset=True
        )
    return rows


@lru_cache(maxsize=64)
def _plan(lanes: int, count: int, height: int, width: int, tile: int, dtype: torch.dtype) -> _Plan:
    def pack(matrix: Any) -> _Sparse:
        matrix = matrix.tocsr()
        columns, row_starts = (torch.from_numpy(part).int() for part in (matrix.indices, matrix.indptr))
        return _Sparse(columns, row_starts, torch.from_numpy(matrix.data).to(dtype))

    def by_axis(transform: np.ndarray, padding: int) -> list[Any]:
        down, across = (_slide(transform, tile, length, padding) for length in (height, width))
        first = sparse.kron(sparse.eye(count * height), across, "csr")
        second = sparse.kron(sparse.eye(count), sparse.kron(down, sparse.eye(across.shape[0]), "csr"), "csr")
        order = np.arange(second.shape[0]).reshape(lanes, count // lanes, tile + 2, -(-height // tile), tile + 2, -1)
        return [first, second[order.transpose(0, 2, 4, 1, 3, 5).ravel()]]

    interpolate = np.linalg.inv(_vandermonde(tile, tile + 2)).T
    inward = by_axis(np.where(abs(interpolate) < 1e-12, 0, interpolate), padding=1)
    outward = by_axis(_vandermonde(tile, tile), padding=0)
    return _Plan([*map(pack, inward)], [*map(pack, outward)], [pack(matrix.T) for matrix in reversed(outward)])


def _slide(transform: np.ndarray, tile: int, length: int, padding: int) -> Any:
    """`transform` on every tile along one axis, as a sparse matrix `[points · tiles, length]`."""
    points, span = transform.shape
    tiles = -(-length // tile)
    band = np.zeros((points, tiles, tiles * tile + 2))
    for index in range(tiles):
        band[:, index, index * tile : index * tile + span] = transform
    return sparse.csr_array(band[..., padding : padding + length].reshape(-1, length))


def _filter_transform(tile: int, dtype: torch.dtype) -> Tensor:
    """`G ⊗ G`, `[points², 9]`."""
    evaluate = _vandermonde(tile, 3)
    return torch.from_numpy(np.kron(evaluate, evaluate)).to(dtype)


def _vandermonde(tile: int, terms: int) -> np.ndarray:
    """Evaluates a polynomial of `terms` coefficients at the tile's points and at infinity, `[points, terms]`."""
    return np.vstack([np.vander(POINTS[tile], terms, increasing=True), np.eye(terms)[-1]])
