"""TPN's scale network, which gives each image its own length scale in the graph."""

from torch import nn

from tpn.nets.kernels.block import Block

FIRST_SIGMA = 0.5


class ScaleNetwork(nn.Sequential):
    """Feature maps `[images, channels, height, width]` to σ, `[images]`. Nothing keeps σ positive."""

    def __init__(self, channels: int) -> None:
        super().__init__(
            Block(channels, 64, pool_padding=1),
            Block(64, 1, pool_padding=1),
            nn.AdaptiveAvgPool2d(2),  # changes nothing at 84 px
            nn.Flatten(),
            nn.Linear(4, 8),
            nn.ReLU(),
            nn.Linear(8, 1),
            nn.Flatten(0),
        )
        # PyTorch's own start is around σ = 0, where the graph has no edges, and so no gradient to get away by.
        weight, bias = self[-2].parameters()
        weight.data *= 0.1
        bias.data.fill_(FIRST_SIGMA)
