"""The four-block encoder of Vinyals et al., *Matching Networks for One Shot Learning*, 2016."""

from torch import nn

from tpn.nets.batch_layers import BatchNorm
from tpn.nets.kernels.block import Block
from tpn.nets.kernels.first_block import FirstBlock
from tpn.nets.kernels.winograd import Conv3x3


class Conv4(nn.Sequential):
    """`[images, channels, size, size]` to `[images, 64, size // 16, size // 16]`, or `size // 8` with no last pool."""

    width = 64

    def __init__(self, channels: int, last_pool: bool = True) -> None:
        width = self.width
        super().__init__(FirstBlock(channels, width), Block(width, width), Block(width, width))
        if last_pool:
            self.append(Block(width, width))
        else:
            self.append(nn.Sequential(Conv3x3(width, width, bias=False), BatchNorm(width), nn.ReLU(inplace=True)))
