"""Labelling feature vectors from a few examples, as a scikit-learn estimator."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from episodes.config import check_range
from episodes.errors import InputError
from episodes.reading.labels import is_missing
from tpn.graph import ALPHA, NEIGHBOURS
from tpn.neighbours.space import Space
from tpn.predict.config import MOST_PROBABILITIES
from tpn.predict.points import Spreading, are_points
from tpn.predict.suggest import COUNT, doubts, suggest
from tpn.predict.transduction import Transduction

FLOATS = [np.float32, np.float64]


class LabelPropagation(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Propagates the features over a graph of nearest neighbours, then fits a linear classifier to the examples.

    That suits an encoder's vectors. Points in few dimensions, such as a table's, have their labels propagated instead,
    so that a class may have any shape. Either way it assumes nothing about the classes' sizes, and a class may be
    several clusters. After `fit`, for the samples that it was given:

    - `transduction_`, `[samples]`: their labels.
    - `label_distributions_`, `[samples, classes]`: their probabilities.
    - `unlike_`, `[samples]`: whether each resembles no example, so that its label is only the nearest.

    Args:
        n_neighbors: The edges that each sample keeps.
        alpha: How far the features spread, from 0 to 0.99.

    Example:
        >>> tpn.LabelPropagation().fit(tpn.embed("photos/"), y).transduction_
    """

    def __init__(self, n_neighbors: int = NEIGHBOURS, alpha: float = ALPHA) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike) -> "LabelPropagation":
        """`X` is `[samples, features]`, and `y` is -1, None or NaN for an unlabelled sample."""
        check_range(self, 1, names="n_neighbors")
        check_range(self, 0, 0.99, names="alpha")
        vectors, labels = validate_data(self, X, y if y is None else _marking_missing(y), dtype=FLOATS)
        known = ~_missing(labels)
        if not known.any():
            raise InputError("Every label is -1, which means unlabelled; label at least one sample of each class.")
        with warnings.catch_warnings(action="ignore"):  # that one example a class looks like regression
            check_classification_targets(labels[known])
        self.classes_, numbers = np.unique(labels[known], return_inverse=True)
        if len(labels) * len(self.classes_) > MOST_PROBABILITIES:
            raise InputError(
                f"Samples times classes is over the limit of {MOST_PROBABILITIES:,}; label the samples in parts."
            )
        given = np.full(len(labels), -1)
        given[known] = numbers
        self._fitted: Spreading | Transduction
        if are_points(vectors):
            self._fitted = Spreading(vectors, given, len(self.classes_), self.n_neighbors, self.alpha)
        else:
            self._length = float(np.median(_lengths(vectors)))
            space = Space(self._with_length(vectors), self.n_neighbors, self.alpha)
            self._fitted = Transduction(space, given, len(self.classes_))
        self.label_distributions_, self.unlike_ = self._fitted.probabilities.numpy(), self._fitted.unlike
        self.transduction_ = self.classes_[self.label_distributions_.argmax(1)]
        return self

    def predict_proba(self, X: ArrayLike) -> Any:
        """`[samples, classes]`, for new samples. None of them changes the result for another."""
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=FLOATS, reset=False)
        is_plain = isinstance(self._fitted, Spreading)
        return self._fitted.probabilities_of(vectors if is_plain else self._with_length(vectors)).numpy()

    def predict(self, X: ArrayLike) -> Any:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def suggest(self, count: int = COUNT) -> list[int]:
        """The indices of the unlabelled samples that are most worth labelling next."""
        check_is_fitted(self)
        fitted, rows = self._fitted, np.arange(len(self._fitted.known))
        doubt = doubts(fitted.probabilities, fitted.unlike)
        return suggest(fitted.embedding, doubt, rows[~fitted.known], rows[fitted.known], count)

    def _with_length(self, vectors: np.ndarray) -> np.ndarray:
        """The method sees only directions, so this adds a feature that turns a vector by how long it is."""
        lengths = _lengths(vectors)
        return np.column_stack([vectors, lengths * np.log(lengths / self._length).clip(-2, 2)])


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-12)


def _missing(labels: np.ndarray) -> np.ndarray:
    return np.asarray(labels == -1 if labels.dtype.kind in "iu" else np.vectorize(is_missing, [bool])(labels))


def _marking_missing(y: Any) -> Any:
    """Return `y` with -1 for every kind of missing value, and in the type that its true labels have."""
    if isinstance(y, np.ndarray) and y.dtype.kind in "iu":
        return y
    values = np.asarray(y, object)
    if not (missing := _missing(values)).any():
        return y
    labels = np.array(values[~missing].tolist())
    marked = np.full(values.shape, -1, object if labels.dtype.kind in "USO" else np.result_type(labels, np.int8))
    marked[~missing] = labels
    return marked
