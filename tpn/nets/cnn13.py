"""The 13-layer network of Laine and Aila, *Temporal Ensembling for Semi-Supervised Learning*, 2017."""

from torch import nn

from tpn.nets.batch_layers import BatchNorm, Dropout
from tpn.nets.kernels.winograd import Conv3x3


class CNN13(nn.Sequential):
    """Without the input noise, which is the flat track's `noise` setting."""

    def __init__(self, channels: int) -> None:
        super().__init__(
            *(_unit(Conv3x3(inputs, 128, bias=False)) for inputs in (channels, 128, 128)),
            nn.MaxPool2d(2),
            Dropout(0.5),
            *(_unit(Conv3x3(inputs, 256, bias=False)) for inputs in (128, 256, 256)),
            nn.MaxPool2d(2),
            Dropout(0.5),
            _unit(nn.Conv2d(256, 512, 3, bias=False)),
            _unit(nn.Conv2d(512, 256, 1, bias=False)),
            _unit(nn.Conv2d(256, 128, 1, bias=False)),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
        )


def _unit(conv: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(conv, BatchNorm(conv.out_channels), nn.LeakyReLU(0.1, inplace=True))
