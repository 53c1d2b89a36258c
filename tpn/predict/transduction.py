"""Labelling vectors from a few examples, by the head `graph_ridge` on a sparse graph."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import centre, class_means, unit
from tpn.fewshot.heads.graph_ridge import FAR_FROM_EXAMPLES, GraphRidge, is_far, self_trained
from tpn.graph import inverse_root
from tpn.predict.calibration import calibrated
from tpn.predict.neighbours import nearest
from tpn.predict.sparse_graph import nearest_weights, neighbour_graph
from tpn.propagate import propagate_sparse

NEIGHBOURS, ALPHA = GraphRidge.neighbours, GraphRidge.alpha
FAR_FROM_CLASSES = 0.3  # of the usual cosine to the nearest


class Transduction:
    """Of `vectors` `[samples, dim]`, whose `labels` count from 0, or are -1 if unknown."""

    known: np.ndarray
    """`[samples]`: which had a label."""
    nodes: Tensor
    """`[samples, dim]`: the unit vectors less the `centre`, scaled to unit length again."""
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
        self._labels = one_hot.argmax(1)
        self.centre = centre(z[known], one_hot)
        self.nodes = _unit_in_place(z.sub_(self.centre))
        graph = neighbour_graph(self.nodes, neighbours)
        z = propagate_sparse(graph.times, self.nodes, alpha)
        self._reach = graph.scale * z.norm(dim=1)  # what each node passes on, for each unit of a new edge's weight
        self.embedding = _unit_in_place(z)

        examples = z[known]
        apart = _far(z, examples, known, FAR_FROM_EXAMPLES)
        weights = self_trained(examples, one_hot, z, ~known & ~apart)
        self._weights = calibrated(weights, z, examples, one_hot)
        self.probabilities = (z @ self._weights).softmax(1)
        self.probabilities[known] = one_hot
        # Propagation makes a stray sample resemble its neighbours, so this looks at it as it came.
        self.unlike = (
            apart | _far(self.nodes, unit(class_means(z, self.probabilities)), known, FAR_FROM_CLASSES)
        ).numpy()

    def logits(self) -> Tensor:
        """Return `[samples, classes]`. An example that the classifier gets wrong has its label put on top."""
        logits = self.embedding @ self._weights
        rows, labels = torch.from_numpy(np.flatnonzero(self.known)), self._labels
        top = logits[rows].scatter(1, labels[:, None], -torch.inf).amax(1)
        logits[rows, labels] = torch.maximum(logits[rows, labels], top + 1)
        return logits

    def probabilities_of(self, vectors: np.ndarray) -> Tensor:
        """Each new sample takes from its neighbours among the fitted ones, and changes nothing for any other."""
        z = unit(unit(torch.tensor(np.ascontiguousarray(vectors), dtype=self.nodes.dtype)) - self.centre)
        weights, indices = nearest_weights(z, self.nodes, self.neighbours)
        weights = weights * inverse_root(weights.sum(1, keepdim=True)) * self._reach[indices]
        around = F.embedding_bag(indices, self.embedding, mode="sum", per_sample_weights=weights)
        return (unit(z + self.alpha * around) @ self._weights).double().softmax(1)


def _far(z: Tensor, anchors: Tensor, known: Tensor, share: float) -> Tensor:
    """Tell which unlabelled samples are far from all `anchors`."""
    return (~known).masked_scatter(~known, is_far(nearest(z, anchors, 1)[0][~known, 0], share))


def _unit_in_place(z: Tensor) -> Tensor:
    return F.normalize(z, dim=1, out=z)
