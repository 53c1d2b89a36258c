"""The picture of an episode: its graph, and the labels spreading over it."""

from pathlib import Path

import matplotlib
import numpy as np
import torch
import torch.nn.functional as F
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE

from episodes.sampling.sampler import Episodes
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.fewshot.heads.label_propagation import LabelPropagation
from tpn.fewshot.heads.tpn import TPNHead
from tpn.propagate import propagate
from tpn.report.figures import panels

PLACES = 2.6  # on the page, for each image
SIDE = 0.58  # of an image, against the distance between places
NO_LABEL = (0.68, 0.68, 0.68, 1.0)


@torch.no_grad()
def draw_episode(head: Head, nodes: Features, images: np.ndarray, episode: Episodes, path: Path) -> None:
    """`nodes` and `images` are those of one episode: the support, then the queries."""
    path.parent.mkdir(parents=True, exist_ok=True)
    truth, known = np.r_[episode.support_labels[0], episode.query_labels[0]], episode.support.shape[1]
    if isinstance(head, LabelPropagation):
        support, queries = nodes.split([known, len(truth) - known])
        one_hot = F.one_hot(torch.from_numpy(truth[:known])).to(nodes.vectors)
        nodes, head = Features.join(head.with_fixed_sigma(support, one_hot, queries)), head.propagation
    assert isinstance(head, TPNHead)
    graph = head.graph(nodes).cpu()
    seeds = F.one_hot(torch.from_numpy(truth)).to(graph) * (torch.arange(len(truth)) < known)[:, None]
    final = _labels(propagate(graph, seeds, head.learned_alpha), truth[:known])
    stages = {
        "The labelled images, and the graph": _labels(seeds, truth[:known]),
        "One step along its edges": _labels(graph @ seeds, truth[:known]),
        f"To the end: {(final == truth)[known:].sum()} of {len(truth) - known} right": final,
    }
    places = _layout(nodes.vectors.cpu().numpy())
    palette = matplotlib.colormaps["tab10" if truth.max() < 10 else "tab20"]
    with panels(path, rows=1, columns=3, height=5.5) as figure:
        for axes, (title, labels) in zip(figure, stages.items(), strict=True):
            colours = np.where(labels[:, None] < 0, NO_LABEL, palette(labels))
            _draw_edges(axes, graph.numpy(), places, colours)
            for node, (image, place) in enumerate(zip(images, places, strict=True)):
                _draw_node(axes, image, place, colours[node], SIDE * (1.35 if node < known else 1))
            mistakes = places[(labels >= 0) & (labels != truth)] + SIDE / 2
            axes.plot(*mistakes.T, "X", color="black", markeredgecolor="white", markersize=9, zorder=4)
            limits = places.min() - 0.7, places.max() + 0.7
            axes.set(title=title, xlim=limits, ylim=limits, aspect="equal", xticks=[], yticks=[], facecolor="#f3f4f6")
            axes.spines[:].set_visible(False)


def _labels(scores: torch.Tensor, given: np.ndarray) -> np.ndarray:
    """The support keeps its own, and a node that none has reached has -1."""
    return np.concatenate([given, torch.where(scores.amax(1) > 0, scores.argmax(1), -1)[len(given) :].numpy()])


def _layout(vectors: np.ndarray) -> np.ndarray:
    """`[nodes, 2]`: by t-SNE, then each moved to a place of its own on a grid, so that no image hides another."""
    points = TSNE(perplexity=len(vectors) / 3, random_state=0).fit_transform(vectors)
    side = int(np.ceil((PLACES * len(vectors)) ** 0.5))
    grid = np.indices((side, side)).reshape(2, -1).T
    points = 0.5 + (side - 2) * (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-9)
    places: np.ndarray = grid[linear_sum_assignment(cdist(points, grid, "sqeuclidean"))[1]]
    return places


def _draw_edges(axes: Axes, graph: np.ndarray, places: np.ndarray, colours: np.ndarray) -> None:
    first, second = np.triu(graph, 1).nonzero()
    shared = np.where((colours[first] == colours[second]).all(1, keepdims=True), colours[first], NO_LABEL)
    widths = 0.3 + 1.7 * graph[first, second] / graph[first, second].max(initial=1e-30)
    lines = list(np.stack([places[first], places[second]], 1))
    axes.add_collection(LineCollection(lines, colors=shared, linewidths=widths, alpha=0.7, zorder=1))


def _draw_node(axes: Axes, image: np.ndarray, place: np.ndarray, colour: np.ndarray, side: float) -> None:
    x, y = place - side / 2
    pixels = 255 - image[..., 0] if image.shape[2] == 1 and image.mean() < 128 else image.squeeze()  # dark on light
    axes.imshow(pixels, "gray", vmin=0, vmax=255, extent=(x, x + side, y, y + side), zorder=2)
    axes.add_patch(Rectangle((x, y), side, side, fill=False, edgecolor=colour, linewidth=5 * side**2, zorder=3))
