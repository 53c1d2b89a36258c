"""Letting the last blocks of a trained encoder learn."""

from torch import nn

from tpn.encoders.encoder import Encoder

LISTS = (nn.Sequential, nn.ModuleList)


def thaw_last(encoder: Encoder, count: int) -> Encoder:
    """Freeze `encoder` up to the last `count` of its blocks, or not at all if it has no more than those.

    BatchNorm keeps its statistics everywhere: a few labels and small batches would spoil them.
    """
    learning, found = list(encoder.freeze().network.parameters()), blocks(encoder.network)
    if not count:
        return encoder
    if count < len(found):
        first = next(found[-count].parameters())
        learning = learning[[weight is first for weight in learning].index(True) :]
    for weight in learning:
        weight.requires_grad_()
    return encoder


def blocks(module: nn.Module) -> list[nn.Module]:
    """Return the outermost modules that stand in a list and have a weight matrix, in order."""
    found = []
    for child in module.children():
        if not isinstance(module, LISTS) or isinstance(child, LISTS):
            found += blocks(child)
        elif any(weight.dim() > 1 for weight in child.parameters()):
            found.append(child)
    return found
