"""WRN-28-2, with leaky ReLUs as FixMatch has it. Zagoruyko and Komodakis, *Wide Residual Networks*, 2016."""

from torch import Tensor, nn

from tpn.nets.batch_layers import BatchNorm
from tpn.nets.kernels.winograd import Conv3x3

BLOCKS_A_STAGE = 4


class WideResNet(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(Conv3x3(channels, 16))
        for inputs, width, stride in ((16, 32, 1), (32, 64, 2), (64, 128, 2)):
            self.append(Residual(inputs, width, stride))
            self.extend(Residual(width, width, 1) for _ in range(BLOCKS_A_STAGE - 1))
        self.extend([_activation(128), nn.AdaptiveAvgPool2d(1), nn.Flatten()])
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out")


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activation = _activation(inputs)
        self.branch = nn.Sequential(
            Conv3x3(inputs, outputs, bias=False)
            if stride == 1
            else nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            _activation(outputs),
            Conv3x3(outputs, outputs, bias=False),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if inputs != outputs else None

    def forward(self, maps: Tensor) -> Tensor:
        activated = self.activation(maps)
        output: Tensor = self.branch(activated)
        return output.add_(maps if self.shortcut is None else self.shortcut(activated))


def _activation(channels: int) -> nn.Sequential:
    return nn.Sequential(BatchNorm(channels), nn.LeakyReLU(0.1, inplace=True))
