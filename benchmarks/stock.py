"""TPN in plain `torch.nn`, one episode at a time."""

import torch
import torch.nn.functional as F
from torch import nn


def block(inputs, outputs, pool_padding=0):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.MaxPool2d(2, padding=pool_padding),
    )


class StockTPN(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(block(3, 64), block(64, 64), block(64, 64), block(64, 64))
        self.scale = nn.Sequential(
            block(64, 64, 1), block(64, 1, 1), nn.Flatten(), nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)
        )

    def forward(self, images, support_labels, way, autocast=False):
        with torch.autocast(images.device.type, torch.bfloat16, autocast):
            maps = self.encoder(images).float()
        scaled = maps.flatten(1) / self.scale(maps)
        return propagate((scaled[:, None] - scaled[None]).square().mean(2), support_labels, way)


class StockPropagation:
    """The head alone, with easyfsl's interface."""

    def process_support_set(self, support, labels):
        self.support, self.labels = support, labels

    def __call__(self, queries):
        nodes = torch.cat([self.support, queries]) / 0.4
        return propagate(torch.cdist(nodes, nodes).square(), self.labels, int(self.labels.max()) + 1)[-len(queries) :]


def propagate(distances, support_labels, way):
    weights = torch.exp(-0.5 * distances)
    kept = torch.zeros_like(weights).scatter(1, weights.topk(20).indices, 1)
    weights = weights * (kept + kept.T > 0)
    scale = weights.sum(1).rsqrt()
    graph = scale[:, None] * weights * scale[None]
    seeds = F.pad(F.one_hot(support_labels, way).float(), (0, 0, 0, len(graph) - len(support_labels)))
    return torch.linalg.inv(torch.eye(len(graph), device=graph.device) - 0.99 * graph) @ seeds
