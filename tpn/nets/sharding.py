"""One batch, shared among the processes for the length of a network.

Outside `sharded`, every process holds the whole batch and computes the same loss, so no loss or method needs to know
about processes. Inside, each takes every N-th image. The gradient of taking a share is putting the shares together, and
the reverse, so derivatives of any order are right. Gradients inside are made N times too large, because the runner
averages them.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

from tpn.processes import add_up, world

_whole_batch: ContextVar[int] = ContextVar("whole_batch", default=0)


def sharded(network: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """`network(images)`, where every process has the same `images`."""
    if world.count == 1 or len(images) < world.count:
        return network(images)
    token = _whole_batch.set(len(images))
    try:
        output: Tensor = _Together.apply(network(_Share.apply(images)), len(images))
    finally:
        _whole_batch.reset(token)
    return output


def whole_batch() -> int:
    """The count of all the processes' images inside `sharded`, and else 0."""
    return 0 if world.count == 1 else _whole_batch.get()


def whole_mean(mean: Tensor, images: int) -> Tensor:
    """From the mean over this process's `images` to that over the whole batch."""
    return _Sum.apply(mean * (images / whole_batch())) if whole_batch() else mean


def random_rows(like: Tensor, *shape: int) -> Tensor:
    """Uniform numbers `[len(like), *shape]`: this process's share of those that one process would draw."""
    if not whole_batch():
        return torch.rand(len(like), *shape, device=like.device)
    return torch.rand(whole_batch(), *shape, device=like.device)[world.rank :: world.count]


class _Share(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, whole: Tensor) -> Tensor:
        ctx.rows = len(whole)
        return whole[world.rank :: world.count].clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _Together.apply(grad, ctx.rows) / world.count


class _Together(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, share: Tensor, rows: int) -> Tensor:
        whole = share.new_zeros(rows, *share.shape[1:])
        whole[world.rank :: world.count] = share
        return add_up(whole)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _Share.apply(grad) * world.count, None


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, part: Tensor) -> Tensor:
        return add_up(part.clone(memory_format=torch.contiguous_format))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _Sum.apply(grad)
