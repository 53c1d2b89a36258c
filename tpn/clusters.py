"""Class centres, and how near vectors `[..., nodes, dim]` are to them. Every function takes any leading axes."""

import torch
import torch.nn.functional as F
from torch import Tensor

JITTER = 1e-4


def unit(vectors: Tensor) -> Tensor:
    return F.normalize(vectors, dim=-1)


def unit_nodes(*parts: Tensor) -> Tensor:
    """The parts joined and of unit length, with the same angles but in no more dimensions than twice the nodes."""
    vectors = torch.cat(parts, -2)
    if vectors.shape[-1] <= 2 * vectors.shape[-2]:
        return unit(vectors)
    gram = vectors @ vectors.mT
    # A hair more on the diagonal, or copies of one image would have no factor.
    jitter = JITTER * gram.diagonal(dim1=-2, dim2=-1) + 1e-12
    return unit(torch.linalg.cholesky_ex(gram + jitter.diag_embed()).L)


def class_means(vectors: Tensor, members: Tensor) -> Tensor:
    """`[..., classes, dim]`, from each node's weight in each class, `[..., nodes, classes]`."""
    return (members / members.sum(-2, keepdim=True)).mT @ vectors


def nearness(vectors: Tensor, centres: Tensor) -> Tensor:
    """`−‖x − μ‖²`, `[..., nodes, classes]`, plus `‖x‖²`, which is the same for every class."""
    return (2 * centres @ vectors.mT - centres.square().sum(-1, keepdim=True)).mT
