"""Scoring episodes: each image is embedded once, then the episodes are solved in batches."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from tqdm import tqdm

from episodes.augment import as_batch
from episodes.sampler import Episodes
from episodes.store import Store
from tpn.fewshot.features import Features
from tpn.fewshot.head import Head
from tpn.fewshot.model import TPN
from tpn.runner.device import batch_size, device_of

# In one batch of episodes.
NUMBERS = {"cpu": 2**21, "cuda": 2**26}


def used_rows(episodes: Episodes) -> np.ndarray:
    return np.flatnonzero(np.bincount(episodes.rows.ravel()))


@torch.no_grad()
def embed(model: TPN, store: Store, rows: np.ndarray) -> Features:
    """The features `[rows]` of a model in evaluation mode."""
    device = device_of(model)
    batch = batch_size(device, store.size)
    features = None
    for start in tqdm(range(0, len(rows), batch), "Embedding", leave=False, delay=2, disable=None):
        part = model(as_batch(store.take(rows[start : start + batch]), device))
        if features is None:
            features = Features(
                part.vectors.new_empty(len(rows), part.vectors.shape[1]), part.sigma.new_empty(len(rows))
            )
        features.vectors[start : start + batch], features.sigma[start : start + batch] = part.vectors, part.sigma
    assert features is not None
    return features


@torch.no_grad()
def episode_accuracies(heads: Sequence[Head], features: Features, rows: np.ndarray, episodes: Episodes) -> np.ndarray:
    """In percent, `[heads, episodes]`. `features` are those of the store's `rows`, which are sorted."""
    device, way = features.sigma.device, int(episodes.support_labels.max()) + 1
    nodes = episodes.rows.shape[1]
    batch = max(1, NUMBERS[device.type] // (nodes * (features.vectors.shape[1] + 4 * nodes)))
    places = (np.searchsorted(rows, part) for part in (episodes.support, episodes.unlabelled, episodes.queries))
    batches = (torch.from_numpy(part).to(device).split(batch) for part in (episodes.support_labels, *places))
    predictions = []
    for labels, *parts in tqdm(list(zip(*batches, strict=True)), "Scoring", leave=False, delay=2, disable=None):
        members, (support, unlabelled, queries) = F.one_hot(labels, way).to(features.vectors), map(features.take, parts)
        scores = (
            head.alone(support, members, unlabelled, queries)
            if episodes.unlabelled.size
            else head(support, members, queries)
            for head in heads
        )
        predictions.append(torch.stack([each.argmax(-1) for each in scores]))
    accuracies: np.ndarray = 100 * (torch.cat(predictions, 1).cpu().numpy() == episodes.query_labels).mean(2)
    return accuracies


def mean_and_interval(accuracies: np.ndarray) -> tuple[float, float]:
    """The mean, and the half-width of its 95% interval."""
    return float(accuracies.mean()), float(1.96 * accuracies.std() / np.sqrt(len(accuracies)))
