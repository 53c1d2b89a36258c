"""The flat track's default network: plain, shallow, and made of the blocks that are fast on a CPU."""

from collections.abc import Sequence

from torch import nn

from tpn.nets.batch_layers import BatchNorm
from tpn.nets.kernels.block import Block
from tpn.nets.kernels.first_block import FirstBlock
from tpn.nets.kernels.winograd import Conv3x3


class FastNet(nn.Sequential):
    """A pooling block, then stages of a pooling block and a convolution until the maps are under 8 px."""

    def __init__(self, channels: int, size: int, width: int = 32, growth: Sequence[int] = (2, 4, 8)) -> None:
        super().__init__(FirstBlock(channels, width))
        widths = [multiple * width for multiple in growth]
        for stage in range(max(2, (size // 8).bit_length() - 1)):
            inputs, width = width, widths[min(stage, len(widths) - 1)]
            self.extend(nn.Sequential(Block(inputs, width), Conv3x3(width, width, bias=False)))
            self.extend(nn.Sequential(BatchNorm(width), nn.ReLU(inplace=True)))
        self.extend(nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
