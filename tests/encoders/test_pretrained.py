"""Encoders from timm."""

import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch

import tpn
from episodes.cards import all_cards
from tests.helpers import error, pattern_images
from tpn.encoders.config import DEFAULT_ENCODER
from tpn.encoders.encoder import Encoder
from tpn.encoders.pretrained import timm_architectures


@pytest.mark.parametrize("name", [DEFAULT_ENCODER, "resnet18.a1_in1k", "hf-hub:timm/resnet18.a1_in1k"])
@torch.no_grad()
def test_features_are_timms(name):
    try:
        ours = tpn.load_encoder(name)
    except tpn.InputError as reason:
        assert "connect to the internet" in str(reason) and "not installed" not in str(reason)
        pytest.skip(str(reason))
    options = {"img_size": ours.size} if "vit" in name else {}
    theirs = timm.create_model(name, pretrained=True, num_classes=0, **options).eval()
    normalise = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs)).transforms[-1]
    images = torch.rand(2, 3, ours.size, ours.size)
    assert error(ours(255 * images), theirs(normalise(images))) < 1e-4


@pytest.mark.parametrize("is_imagenet", [True, False])
def test_a_result_says_what_the_encoder_has_seen(local, is_imagenet):
    images, labels = pattern_images(5, each=20)
    np.savez(
        "data.npz",
        images=images,
        labels=labels,
        class_names=all_cards()["miniimagenet" if is_imagenet else "cifar-fs"].classes["test"][:5],
    )
    result = tpn.evaluate(encoder=local, data="data.npz", episodes=20)
    assert result.accuracy > 90 and result.seen_in_pretraining == is_imagenet
    assert ("and so has seen" if is_imagenet else "may have seen") in str(result)


def test_training_leaves_it_as_it_is_and_the_run_needs_it_no_more(local, quick):
    images = 255 * torch.rand(2, 3, 32, 32)
    before = tpn.load_encoder(local)(images)
    runs = [
        tpn.train(encoder=local, **quick),
        tpn.train(quick["data"], encoder=local, method="supervised", labels=60, steps=3),
    ]
    with pytest.raises(tpn.InputError, match="nothing to train"):
        tpn.train(encoder=local, head="prototypes", **quick)
    Path("tiny-in1k").rename("gone")
    for run in runs:
        assert error(tpn.load_encoder(run)(images), before) < 1e-5
    assert tpn.evaluate(runs[0], episodes=5).pretraining.endswith("tiny-in1k")
    with pytest.raises(tpn.InputError, match="not a model that timm saved"):
        tpn.load_encoder(local)


@pytest.mark.parametrize(
    ("name", "pool", "dim"),
    [
        ("vit_base_patch16_224.mae", "avg", 48),
        ("vit_small_patch16_dinov3.lvd1689m", "token", 48),
        ("vit_base_patch32_clip_224.openai", "token", 512),
    ],
)
def test_each_family_is_pooled_as_its_authors_do(name, pool, dim):
    (architecture,) = timm_architectures(name, 64)
    architecture.options["arguments"] |= {"depth": 1, "embed_dim": 48}
    encoder = Encoder(architecture)
    assert (encoder.network.model.global_pool, encoder.dim) == (pool, dim)


@pytest.mark.parametrize(("typed", "meant"), [("resnet18.a1_in1", "resnet18"), ("dinov2", r"vit_\w+_dinov2")])
def test_a_mistyped_name_gets_a_suggestion(typed, meant):
    with pytest.raises(tpn.InputError, match=f"did you mean {meant}"):
        tpn.load_encoder(typed)


def test_a_torchvision_for_another_torch_is_explained(monkeypatch, tmp_path):
    (tmp_path / "timm.py").write_text("raise RuntimeError('operator torchvision::nms does not exist')")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("timm", "tpn.encoders.pretrained"):
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(tpn.InputError, match="install torch and torchvision together"):
        tpn.load_encoder("resnet18.a1_in1k")


def test_a_size_that_a_model_cannot_take_is_not_blamed_on_the_network(monkeypatch):
    def create(*_, img_size, **__):
        if img_size != 448:
            raise RuntimeError("size mismatch for pos_embed")
        return torch.nn.AdaptiveAvgPool2d(1)

    monkeypatch.setattr(timm, "create_model", create)
    assert tpn.load_encoder("cait_m48_448").size == 448
    with pytest.raises(tpn.InputError, match="cannot take images of 336 px"):
        tpn.load_encoder("cait_m48_448", 336)
