"""Labelling feature vectors from a few examples, as a scikit-learn estimator."""

import warnings
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from episodes.config import check_range
from episodes.errors import InputError
from tpn.clusters import class_means, unit
from tpn.graph import inverse_root
from tpn.predict.config import MOST_CHANCES
from tpn.predict.linear import calibrated, self_trained
from tpn.predict.neighbours import nearest
from tpn.predict.sparse_graph import nearest_weights, neighbour_graph, smooth

UNLABELLED = ("-1", "-1.0", "", "None")  # among labels that are text
SHORT_OF_MEAN = 0.25  # of the spread around it
FAR_FROM_EXAMPLES, FAR_FROM_CLASSES = 0.4, 0.3  # of the usual cosine to the nearest


class LabelPropagation(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Propagates the features over a graph of nearest neighbours, then fits a linear classifier to the examples.

    It assumes nothing about the classes' sizes, and a class may be several clusters. Only the features' directions
    count. After `fit`, for the samples that it was given:

    - `transduction_`, `[samples]`: their labels.
    - `label_distributions_`, `[samples, classes]`: their probabilities.
    - `unlike_`, `[samples]`: whether each resembles no example, so that its label is only the nearest.
    """

    def __init__(self, n_neighbors: int = 8, alpha: float = 0.8) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike) -> "LabelPropagation":
        """`X` is `[samples, features]`, and `y` is -1 for an unlabelled sample."""
        check_range(self, 1, names="n_neighbors")
        check_range(self, 0, 0.99, names="alpha")
        vectors, labels = validate_data(self, X, y, dtype=[np.float32, np.float64])
        known = ~np.isin(labels.astype(str), UNLABELLED) if labels.dtype.kind in "OUS" else labels != -1
        if not known.any():
            raise InputError("Every label is -1, which means unlabelled; label at least one sample of each class.")
        with warnings.catch_warnings(action="ignore"):  # that one example a class looks like regression
            check_classification_targets(labels[known])
        self.classes_, numbers = np.unique(labels[known], return_inverse=True)
        if len(labels) * len(self.classes_) > MOST_CHANCES:
            raise InputError(
                f"Samples times classes is over the limit of {MOST_CHANCES:,}; label the samples in parts."
            )

        z = _unit_in_place(torch.tensor(np.ascontiguousarray(vectors)))
        members = F.one_hot(torch.from_numpy(numbers)).to(z)
        self._centre = _centre(z[torch.from_numpy(known)], members)
        self._nodes = _unit_in_place(z.sub_(self._centre))
        graph = neighbour_graph(self._nodes, self.n_neighbors)
        z = smooth(graph, self._nodes, self.alpha)
        self._reach = graph.scale * z.norm(dim=1)  # what each node passes on, for each unit of a new edge's weight
        self.embedding_ = _unit_in_place(z).numpy()

        examples = z[torch.from_numpy(known)]
        apart = _far(z, examples, known, FAR_FROM_EXAMPLES)
        weights = self_trained(z, examples, members, torch.from_numpy(~known & ~apart))
        self._weights = calibrated(weights, z, examples, members)
        self.label_distributions_ = (z @ self._weights).softmax(1).numpy()
        self.label_distributions_[known] = members.numpy()
        # Propagation makes a stray sample resemble its neighbours, so this looks at it as it came.
        centres = unit(class_means(z, torch.from_numpy(self.label_distributions_)))
        self.unlike_ = apart | _far(self._nodes, centres, known, FAR_FROM_CLASSES)
        self.transduction_ = self.classes_[self.label_distributions_.argmax(1)]
        return self

    def predict_proba(self, X: ArrayLike) -> Any:
        """Each new sample takes from its neighbours among the fitted ones, and changes nothing for any other."""
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=self.embedding_.dtype, reset=False)
        z = unit(unit(torch.tensor(np.ascontiguousarray(vectors))) - self._centre)
        weights, places = nearest_weights(z, self._nodes, self.n_neighbors)
        weights = weights * inverse_root(weights.sum(1, keepdim=True)) * self._reach[places]
        around = F.embedding_bag(places, torch.tensor(self.embedding_), mode="sum", per_sample_weights=weights)
        return (unit(z + self.alpha * around) @ self._weights).double().softmax(1).numpy()

    def predict(self, X: ArrayLike) -> Any:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


def _centre(examples: Tensor, members: Tensor) -> Tensor:
    """A little short of the mean of the classes' means. A lopsided pool's own mean lies inside its largest class."""
    mean = class_means(examples, members).mean(0)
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
