"""Labelling vectors from a few examples: the features are propagated, then a linear classifier is fitted."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import class_means, unit
from tpn.graph import inverse_root
from tpn.predict.linear import calibrated, self_trained
from tpn.predict.neighbours import nearest
from tpn.predict.sparse_graph import nearest_weights, neighbour_graph, smooth

NEIGHBOURS, ALPHA = 8, 0.8
SHORT_OF_MEAN = 0.25  # of the spread around it
FAR_FROM_EXAMPLES, FAR_FROM_CLASSES = 0.4, 0.3  # of the usual cosine to the nearest


class Transduction:
    """Of `vectors` `[samples, dim]`, whose `labels` count from 0, or are -1 if unknown."""

    known: np.ndarray
    """`[samples]`: which had a label."""
    embedding: Tensor
    """`[samples, dim]`: the propagated features, of unit length."""
    probabilities: Tensor
    """`[samples, classes]`."""
    unlike: np.ndarray
    """`[samples]`: which resemble no example, so that their label is only the nearest."""

    def __init__(
        self, vectors: np.ndarray, labels: np.ndarray, neighbours: int = NEIGHBOURS, alpha: float = ALPHA
    ) -> None:
        self.neighbours, self.alpha, self.known = neighbours, alpha, labels >= 0
        z, known = _unit_in_place(torch.tensor(np.ascontiguousarray(vectors))), torch.from_numpy(self.known)
        one_hot = F.one_hot(torch.from_numpy(labels[self.known])).to(z)
        self._centre = _centre(z[known], one_hot)
        self._nodes = _unit_in_place(z.sub_(self._centre))
        graph = neighbour_graph(self._nodes, neighbours)
        z = smooth(graph, self._nodes, alpha)
        self._reach = graph.scale * z.norm(dim=1)  # what each node passes on, for each unit of a new edge's weight
        self.embedding = _unit_in_place(z)

        examples = z[known]
        apart = _far(z, examples, self.known, FAR_FROM_EXAMPLES)
        weights = self_trained(z, examples, one_hot, torch.from_numpy(~self.known & ~apart))
        self._weights = calibrated(weights, z, examples, one_hot)
        self.probabilities = (z @ self._weights).softmax(1)
        self.probabilities[known] = one_hot
        # Propagation makes a stray sample resemble its neighbours, so this looks at it as it came.
        self.unlike = apart | _far(self._nodes, unit(class_means(z, self.probabilities)), self.known, FAR_FROM_CLASSES)

    def probabilities_of(self, vectors: np.ndarray) -> Tensor:
        """Each new sample takes from its neighbours among the fitted ones, and changes nothing for any other."""
        z = unit(unit(torch.tensor(np.ascontiguousarray(vectors), dtype=self._nodes.dtype)) - self._centre)
        weights, indices = nearest_weights(z, self._nodes, self.neighbours)
        weights = weights * inverse_root(weights.sum(1, keepdim=True)) * self._reach[indices]
        around = F.embedding_bag(indices, self.embedding, mode="sum", per_sample_weights=weights)
        return (unit(z + self.alpha * around) @ self._weights).double().softmax(1)


def _centre(examples: Tensor, one_hot: Tensor) -> Tensor:
    """A little short of the mean of the classes' means. A lopsided pool's own mean lies inside its largest class."""
    mean = class_means(examples, one_hot).mean(0)
    spread = (1 - mean.square().sum()).clamp(min=0).sqrt()
    return unit(mean) * torch.relu(mean.norm() - SHORT_OF_MEAN * spread)


def _far(z: Tensor, anchors: Tensor, known: np.ndarray, share: float) -> np.ndarray:
    """Which unlabelled samples are far from all `anchors`. Most may be, so the usual is the upper quartile."""
    cosines = nearest(z, anchors, 1)[0][:, 0].numpy()
    usual = 0 if known.all() else np.quantile(cosines[~known], 0.75)
    far: np.ndarray = ~known & (cosines <= share * max(usual, 0))
    return far


def _unit_in_place(z: Tensor) -> Tensor:
    return F.normalize(z, dim=1, out=z)
