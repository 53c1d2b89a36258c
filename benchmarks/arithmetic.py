"""What a network's time is measured against: PyTorch's own operators, and the machine's fastest arithmetic."""

from functools import cache, partial
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from benchmarks.timing import in_turns, seconds


def plain(job):
    """`job` with none of the package's kernels."""

    def run():
        with (
            patch("tpn.nets.kernels.block.is_eager_cpu", lambda _: False),
            patch("tpn.nets.kernels.winograd.is_eager_cpu", lambda _: False),
            patch("tpn.products.onednn_is_faster", lambda: False),
        ):
            job()

    return run


class Counter(TorchDispatchMode):
    """PyTorch's own FlopCounterMode fails on gradients by the input."""

    total = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        if formula := flop_registry.get(function.overloadpacket):
            self.total += formula(*arguments, **options or {}, out_val=result)
        return result


def operations(job):
    """Of products and direct convolutions."""
    with Counter() as counter:
        plain(job)()
    return counter.total


@cache
def peak():
    """Operations a second in a large convolution, which is faster than any matrix product here."""
    maps, weight = torch.rand(16, 32, 32, 256).permute(0, 3, 1, 2), torch.rand(256, 256, 3, 3)
    job = partial(torch.conv2d, maps, weight)
    return operations(job) / min(seconds(job) for _ in range(10))


def measure(job, rounds=3):
    """Seconds, the speed-up over plain operators, and the time against the limit for direct convolutions."""
    limit = operations(job) / peak()
    job()
    ours, theirs = in_turns([job, plain(job)], rounds, warm_up=0)
    return ours, theirs / ours, ours / limit
