"""Scoring episodes: each image is embedded once, then the episodes are solved in batches."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from episodes.errors import InputError
from episodes.pixels import send
from episodes.sampling.sampler import Episodes
from episodes.store import Store
from tpn.encoders.encoder import Encoder
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.processes import add_up
from tpn.products import fast_products
from tpn.runner.device import device_of
from tpn.runner.inference import my_batches, over_images

# In one batch of episodes.
NUMBERS = {"cpu": 2**21, "cuda": 2**26}


def used_rows(episodes: Episodes) -> np.ndarray:
    return np.flatnonzero(np.bincount(episodes.rows.ravel()))


def indices_among(rows: np.ndarray) -> np.ndarray:
    """Return a table from each of the store's sorted `rows` to its index among them."""
    indices = np.zeros(rows[-1] + 1, np.int64)
    indices[rows] = np.arange(len(rows))
    return indices


def embed(encoder: Encoder, store: Store, rows: np.ndarray) -> Features:
    """Return the features `[rows]` of an encoder that is still being trained, and so is not worth caching."""
    return Features(*over_images(lambda images: encoder.features(images).parts, store, rows, device_of(encoder)))


@torch.no_grad()
@fast_products()
def episode_accuracies(heads: Sequence[Head], features: Features, rows: np.ndarray, episodes: Episodes) -> np.ndarray:
    """In percent, `[heads, episodes]`. `features` are those of the store's `rows`, which are sorted."""
    device, way = features.vectors.device, int(episodes.support_labels.max()) + 1
    nodes = sum(part.shape[1] for part in (episodes.support, episodes.unlabelled, episodes.queries))
    batch = max(1, NUMBERS[device.type] // (nodes * (features.vectors.shape[1] + 4 * nodes)))
    index_of = indices_among(rows)
    indices = (index_of[part] for part in (episodes.support, episodes.unlabelled, episodes.queries))
    labels, *parts = (send(part, device) for part in (episodes.support_labels, *indices))
    predictions = labels.new_zeros(len(heads), *episodes.queries.shape)
    for some in my_batches(len(labels), batch, "Episodes"):
        support, unlabelled, queries = (features.take(part[some]) for part in parts)
        one_hot = F.one_hot(labels[some], way).to(features.vectors)
        for head, row in zip(heads, predictions, strict=True):
            scores = _scores(head, support, one_hot, unlabelled, queries)
            if head.kind == "inductive" and some.start == 0:
                _check_inductive(head, scores, support, one_hot, queries)
            top, best = scores.max(-1)
            row[some] = best.masked_fill_(top.isnan(), -1)
    for head, row in zip(heads, add_up(predictions), strict=True):
        if row.min() < 0:
            raise InputError(f"{type(head).__name__} gave scores that are not numbers; check it and its options.")
    accuracies: np.ndarray = 100 * (predictions.cpu().numpy() == episodes.query_labels).mean(2)
    return accuracies


def _scores(head: Head, support: Features, one_hot: Tensor, unlabelled: Features, queries: Features) -> Tensor:
    alone = unlabelled.count
    scores = head.alone(support, one_hot, unlabelled, queries) if alone else head(support, one_hot, queries)
    wanted = [*queries.vectors.shape[:-1], one_hot.shape[-1]]
    if not isinstance(scores, Tensor) or list(scores.shape) != wanted:
        given = f"scores of shape {list(scores.shape)}" if isinstance(scores, Tensor) else type(scores).__name__
        raise InputError(f"{type(head).__name__} gave {given}; return a tensor of shape {wanted}.")
    return scores


def _check_inductive(head: Head, scores: Tensor, support: Features, one_hot: Tensor, queries: Features) -> None:
    """A comparison is unfair if a head that uses the other queries is shown as one that does not."""
    first = head(support, one_hot, queries.split(1)[0])
    if (first - scores[:, :1]).abs().max() > 1e-3 * scores.abs().max():
        raise InputError(
            f"{type(head).__name__} is marked inductive, but a query's scores depend on the others; remove its kind."
        )


def mean_and_interval(accuracies: np.ndarray) -> tuple[float, float]:
    """The mean, and the half-width of its 95% interval."""
    return float(accuracies.mean()), float(1.96 * accuracies.std() / np.sqrt(len(accuracies)))
