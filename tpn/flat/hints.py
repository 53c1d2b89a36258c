"""First guesses for images of strokes, by propagating the labels over a graph of their edges' directions.

A young network can give a whole cluster, such as the crossed sevens, to a wrong class, and then confirms itself.
The graph makes more mistakes than the final network, but they are scattered, and it keeps clusters with their kin.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from episodes.sampling.semi import Division
from tpn.clusters import unit
from tpn.flat.inputs import pool_images
from tpn.graph import edge_weights
from tpn.neighbours.search import nearest_others
from tpn.neighbours.sparse_graph import neighbour_graph
from tpn.products import fast_products
from tpn.propagate import propagate_sparse

DIRECTIONS, CELLS = 8, 6  # along a side
LEAST_COSINE = 0.6  # between an edge and a direction that it counts for
NEIGHBOURS, ALPHA = 8, 0.99
FLOOR = 0.01  # of a class's mean score, so that an image that no label reaches gets no hint
MOST_CLASSES = 25  # With more, near neighbours are too often of another class.
CHUNK = 500  # images


@fast_products()
def graph_hints(data: Division) -> Tensor:
    """Return log-probabilities `[pool, classes]`, from the labelled images' labels alone."""
    chunks = np.split(data.pool, range(CHUNK, len(data.pool), CHUNK))
    z = torch.cat([edge_histograms(pool_images(data, rows, torch.device("cpu"))) for rows in chunks])
    cosines, neighbours = nearest_others(unit(z - z.mean(0)), NEIGHBOURS)
    graph = neighbour_graph(edge_weights(cosines, (1 - cosines).median()), neighbours)
    labelled = np.flatnonzero(np.isin(data.pool, data.labelled))
    seeds = torch.zeros(len(z), len(data.store.class_names))
    seeds[labelled, data.store.labels[data.pool[labelled]]] = 1
    scores = propagate_sparse(graph.times, seeds, ALPHA, tolerance=1e-4).clamp(min=0)
    return (scores / scores.mean(0) + FLOOR).log().log_softmax(1)


def edge_histograms(images: Tensor) -> Tensor:
    """Return how much edge of each direction is in each cell, as vectors of unit length (Dalal and Triggs 2005)."""
    across, down = torch.gradient(images.mean(1, keepdim=True), dim=(3, 2))
    angles = torch.arange(DIRECTIONS)[:, None, None] * (2 * math.pi / DIRECTIONS)
    edges = (across * angles.cos() + down * angles.sin() - LEAST_COSINE * across.hypot(down)).relu()
    return unit(F.interpolate(edges, (CELLS, CELLS), mode="bilinear", antialias=True).sqrt().flatten(1))
