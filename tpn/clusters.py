"""Class centres, and how near vectors `[..., nodes, dim]` are to them. Every function takes any leading axes."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

JITTER = 1e-4
SHORT_OF_MEAN = 0.25  # of the spread around it
MUCH_ALIKE = 0.3  # the mean cosine between images of different classes
MANY_CLASSES = 16
PRIOR_COUNT = 8  # that each class is taken to have before any are counted


def unit(vectors: Tensor) -> Tensor:
    return F.normalize(vectors, dim=-1)


def unit_nodes(*parts: Tensor) -> Tensor:
    """The parts joined and of unit length, with the same angles but in no more dimensions than twice the nodes."""
    vectors = torch.cat(parts, -2)
    if torch.compiler.is_compiling() or vectors.shape[-1] <= 2 * vectors.shape[-2]:  # exports take any count
        return unit(vectors)
    gram = vectors @ vectors.mT
    # A hair more on the diagonal, or copies of one image would have no factor.
    jitter = JITTER * gram.diagonal(dim1=-2, dim2=-1) + 1e-12
    return unit(torch.linalg.cholesky_ex(gram + jitter.diag_embed()).L)


def class_means(vectors: Tensor, one_hot: Tensor, shrinkage: float = 0.0) -> Tensor:
    """`[..., classes, dim]`, from each node's weight in each class, `[..., nodes, classes]`.

    Each class also has `shrinkage` members at the origin.
    """
    return (one_hot / (one_hot.sum(-2, keepdim=True) + max(shrinkage, 1e-12))).mT @ vectors


def centre(examples: Tensor, one_hot: Tensor) -> Tensor:
    """Return `[..., 1, dim]`. The pool's own mean will not do: a lopsided one's lies in its largest class."""
    mean = class_means(examples, one_hot).mean(-2, keepdim=True)
    length = mean.norm(dim=-1, keepdim=True)
    return unit(mean) * torch.relu(length - SHORT_OF_MEAN * (1 - length.square()).clamp(min=1e-12).sqrt())


def centred(support: Tensor, one_hot: Tensor, *others: Tensor) -> list[Tensor]:
    """Scale each part to unit length and, if even the support's classes are much alike, subtract their `centre`.

    The outputs of a ReLU share a large direction, which hides the rest. Features without one are left as they are.
    """
    parts, way = [unit(part) for part in (support, *others)], one_hot.shape[-1]
    means = class_means(parts[0], one_hot)
    between = (
        means.sum(-2, keepdim=True).square().sum(-1, keepdim=True) - means.square().sum((-2, -1), keepdim=True)
    ) / (way * (way - 1))
    shift = centre(parts[0], one_hot) * (10 * (between - MUCH_ALIKE)).clamp(0, 1)
    return [part - shift for part in parts]


def shifted_to_support(support: Tensor, one_hot: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
    """Return both `centred` and of unit length, and then the queries moved so that their mean is the support's."""
    known, unknown = map(unit, centred(support, one_hot, queries))
    return known, unknown + known.mean(-2, keepdim=True) - unknown.mean(-2, keepdim=True)


def nearness(vectors: Tensor, centres: Tensor) -> Tensor:
    """`−‖x − μ‖²`, `[..., nodes, classes]`, plus `‖x‖²`, which is the same for every class."""
    return products(vectors, 2 * centres).sub_(centres.square().sum(-1)[..., None, :])


def products(vectors: Tensor, centres: Tensor) -> Tensor:
    """`x · μ`, `[..., nodes, classes]`. A product is slow if its result's rows are short."""
    return vectors @ centres.mT if centres.shape[-2] >= MANY_CLASSES else (centres @ vectors.mT).mT


@dataclass(frozen=True)
class Clustering:
    """Soft k-means that estimates each class's share. From the labelled nodes' means, repeat:

        q_ic = softmax_c(−τ ‖z_i − μ_c‖² + γ log(n_c + 8))
        n_c  = Σ_i q_ic,   μ_c = (the labelled nodes of c + Σ_i q_ic z_i) / (their count + n_c + κ)

    κ keeps a centre that rests on few nodes modest. γ lets a class that is absent stay empty.
    """

    temperature: float
    shrinkage: float
    crowding: float
    steps: int

    def fit(self, z: Tensor, one_hot: Tensor) -> tuple[Tensor, Tensor]:
        """`μ` `[..., classes, dim]` and `n` `[..., 1, classes]`. `one_hot` labels the first nodes."""
        known, unknown = z.tensor_split([one_hot.shape[-2]], -2)
        centres, counts = class_means(known, one_hot, self.shrinkage), torch.zeros_like(one_hot[..., :1, :])
        for _ in range(self.steps):
            q = self.logits(unknown, centres, counts).softmax(-1)
            centres, counts = class_means(z, torch.cat([one_hot, q], -2), self.shrinkage), q.sum(-2, keepdim=True)
        return centres, counts

    def logits(self, z: Tensor, centres: Tensor, counts: Tensor) -> Tensor:
        return self.temperature * nearness(z, centres) + self.crowding * (counts + PRIOR_COUNT).log()
