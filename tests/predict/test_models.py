"""Pretrained encoders, and exported ones."""

import pytest
import timm
import torch

from episodes.errors import InputError
from tests.helpers import error
from tpn.fewshot.export import export
from tpn.fewshot.plan import make_plan
from tpn.fewshot.train import train
from tpn.fewshot.trained import Trained
from tpn.nets.pretrained import Pretrained
from tpn.predict.config import DEFAULT_ENCODER


@pytest.mark.parametrize(("name", "options"), [(DEFAULT_ENCODER, {"img_size": 182}), ("resnet18.a1_in1k", {})])
@torch.no_grad()
def test_features_are_timms(name, options):
    try:
        ours = Pretrained(name)
    except InputError as reason:
        assert "not installed" not in str(reason)  # how timm reports a hub client that is too new for it
        pytest.skip(str(reason))
    theirs = timm.create_model(name, pretrained=True, num_classes=0, **options).eval()
    normalise = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs)).transforms[-1]
    images = torch.rand(2, 3, ours.size, ours.size)
    assert error(ours(255 * images), theirs(normalise(images))) < 1e-4


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean resnet18"):
        Pretrained("resnet18.a1_in1")


@pytest.mark.parametrize("recipe", ["paper", "photos"])
def test_an_exported_model_takes_other_numbers_of_images(quick, recipe):
    run = train(make_plan(recipe, quick | {"steps": 2})).folder
    torch.export.save(export(run), "model.pt2")
    program, model = torch.export.load("model.pt2").module(), Trained.load(run).model
    for shot, count in ((1, 1), (1, 4), (4, 50), (2, 150)):
        support, queries = (255 * torch.rand(images, 1, 28, 28) for images in (3 * shot, count))
        labels = torch.arange(3 * shot) % 3
        assert (
            error(program(support, labels, queries), model.head(model(support), torch.eye(3)[labels], model(queries)))
            < 2e-3
        )


def test_a_size_that_a_model_cannot_take_is_not_blamed_on_the_network(monkeypatch):
    def create(name, img_size, **_):
        if img_size != 448:
            raise RuntimeError("size mismatch for pos_embed")
        return torch.nn.Identity()

    monkeypatch.setattr(timm, "create_model", create)
    assert Pretrained("cait_m48_448").size == 448
    with pytest.raises(InputError, match="cannot take images of 336 px"):
        Pretrained("cait_m48_448", 336)
