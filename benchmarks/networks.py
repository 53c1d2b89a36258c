"""Each network at each size, beside the same in PyTorch's own operators, and the arithmetic limit.

Both sides have channels-last input and the tuned allocator.
"""

from functools import partial

import torch

from benchmarks.arithmetic import measure, operations, peak
from benchmarks.timing import print_table
from tpn.cli.process import keep_freed_memory
from tpn.encoders.config import BUILT_IN, Architecture
from tpn.encoders.encoder import Encoder

SIZES = (28, 84, 224)
OPERATIONS, MOST_IMAGES = 1.5e10, 128  # in a batch's forward pass


def train(network, images):
    network.train().zero_grad()
    network(images).square().mean().backward()


@torch.no_grad()
def infer(network, images):
    network.eval()(images)


def row(name, size):
    network, images = (
        Encoder(Architecture(name, size, 3)).network,
        torch.rand(MOST_IMAGES, size, size, 3).permute(0, 3, 1, 2),
    )
    images = images[: max(1, int(OPERATIONS / operations(partial(infer, network, images[:1]))))]
    cells = [name, size]
    for job in (train, infer):
        time, *ratios = measure(partial(job, network, images), rounds=2)
        cells += [1000 * time / len(images), *ratios]
    return cells


def run(_):
    keep_freed_memory()
    ratios = ["Speed-up", "Against the limit"]
    rows = [row(name, size) for name in BUILT_IN for size in SIZES]
    print_table(["Network", "px", "Training, ms an image", *ratios, "Inference, ms", *ratios], rows)
    print(f"\nThe limit is that of {peak() / 1e9:.0f} GFLOP/s.")
