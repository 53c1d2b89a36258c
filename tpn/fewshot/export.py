"""A trained model as a `torch.export` program, which runs without this package."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram

from tpn.fewshot.model import FewShotModel
from tpn.fewshot.trained import Trained


class EpisodeClassifier(nn.Module):
    def __init__(self, model: FewShotModel, way: int) -> None:
        super().__init__()
        self.model, self.way = model, way

    def forward(self, support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        """The scores `[queries, way]`. Images are `[images, channels, size, size]` in 0..255; labels count from 0."""
        torch._check(labels.shape[0] == support.shape[0])
        one_hot = F.one_hot(labels, self.way).to(support)
        scores: Tensor = self.model.head(self.model(support), one_hot, self.model(queries))
        return scores


def export(run: str | Path, way: int | None = None) -> ExportedProgram:
    """A few-shot run's encoder and head, for `way` classes and any number of support images and queries."""
    trained = Trained.load(run)
    way, encoder = way or trained.config.way, trained.model.encoder
    support, queries = (
        torch.rand(count, encoder.channels, encoder.size, encoder.size) for count in (2 * way, 2 * way + 1)
    )
    with torch.no_grad():
        return torch.export.export(
            EpisodeClassifier(trained.model, way).eval().requires_grad_(False),
            (support, torch.arange(2 * way) % way, queries),
            dynamic_shapes=({0: Dim.DYNAMIC},) * 3,
        )
