"""The small network of the simple methods' reference setting."""

from torch import nn

from tpn.nets.batch_layers import Dropout


class SmallCNN(nn.Sequential):
    def __init__(self, channels: int, size: int) -> None:
        super().__init__(
            nn.Conv2d(channels, 32, 3),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 64, 3),
            nn.MaxPool2d(2),
            nn.ReLU(inplace=True),
            Dropout(0.25, whole_channels=True),
            nn.Flatten(),
            nn.Linear(64 * ((size - 4) // 2) ** 2, 128),
            nn.ReLU(inplace=True),
            Dropout(0.5),
        )
