"""Few-shot models as torch.export programs."""

import pytest
import torch

from tests.helpers import error
from tpn.fewshot.export import export
from tpn.fewshot.plan import make_plan
from tpn.fewshot.train import train
from tpn.fewshot.trained import Trained


@pytest.mark.parametrize(
    ("recipe", "head"), [("paper", "tpn"), ("photos-large", "graph_kmeans"), ("paper", "context_graph")]
)
def test_an_exported_model_takes_other_numbers_of_images(quick, recipe, head):
    run = train(make_plan(recipe, quick | {"steps": 2, "zca": head == "graph_kmeans", "model": {"head": head}})).folder
    torch.export.save(export(run), "model.pt2")
    program, model = torch.export.load("model.pt2").module(), Trained.load(run).model
    for shot, count in ((1, 1), (1, 4), (4, 50), (2, 150)):
        support, queries = (255 * torch.rand(images, 1, 28, 28) for images in (3 * shot, count))
        labels = torch.arange(3 * shot) % 3
        assert (
            error(program(support, labels, queries), model.head(model(support), torch.eye(3)[labels], model(queries)))
            < 2e-3
        )
