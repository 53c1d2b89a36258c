import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F

import tpn
from episodes.catalog import open_store
from tests.helpers import assert_same_weights, error
from tpn.encoders.config import Architecture
from tpn.encoders.encoder import Encoder
from tpn.flat.plan import make_plan
from tpn.runner.config import ExtraView

VIEWS = [ExtraView(crop=0.25, scale=0.75, mirror=True), ExtraView(mirror=True)]


@torch.no_grad()
def test_vectors_are_the_mean_over_the_views_but_not_in_training():
    encoder, images = Encoder(Architecture("fast", 48, 3, {"width": 4})).eval(), 255 * torch.rand(3, 3, 48, 48)
    views = images, images[..., 6:42, 6:42].flip(3), images.flip(3)
    expected, training = sum(map(encoder, views)) / 3, encoder.train()(images)
    assert torch.equal(encoder.add_views(VIEWS, mirror=True)(images), training)
    for norm in (each for each in encoder.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        norm.reset_running_stats()
    assert error(encoder.eval()(images), expected) < 1e-5 and torch.equal(
        encoder.features(images).vectors, encoder(images)
    )


@torch.no_grad()
def test_a_view_keeps_to_what_the_data_and_the_network_allow():
    encoder, images = Encoder(Architecture("conv4", 48, 1)).eval(), 255 * torch.rand(3, 1, 48, 48)
    expected = (encoder(images) + encoder(F.interpolate(images[..., 6:42, 6:42], 48, mode="bilinear"))) / 2
    assert error(encoder.add_views(VIEWS, mirror=False).eval()(images), expected) < 1e-5


def test_an_encoder_that_learns_on_gives_up_its_mirrored_views_where_the_data_has_none():
    encoder = Encoder(Architecture("fast", 48, 3, {"width": 4})).add_views(VIEWS, mirror=True)
    assert encoder.add_views([], mirror=False).architecture.extra_views == [{"crop": 0.25, "size": 36, "mirror": False}]


def test_extra_views_change_no_training_step():
    settings = {"config": "photos-large", "steps": 3, "mirror": True, "unlabelled_batch": 8, "network": {"width": 2}}
    tpn.train(method="dcc", out="with", **settings), tpn.train(method="dcc", out="without", extra_views=[], **settings)
    assert_same_weights("with", "without")


@pytest.mark.parametrize("method", ["dcc", "wct"])
def test_a_saved_and_exported_model_keeps_its_views_and_its_filter(method):
    run = tpn.train(
        method=method, config="photos-large", steps=2, mirror=True, unlabelled_batch=8, network={"width": 4}
    )
    classifier, images = tpn.load(run), np.random.default_rng(0).integers(256, size=(4, 16, 16, 1), dtype=np.uint8)
    p = classifier.predict_proba(list(images))
    assert error(classifier.predict_proba(list(images[:, :, ::-1])), p) < 1e-5
    if method == "dcc":
        store = open_store("digits", 16)
        rows = make_plan(str(run.folder / "config.yaml"), {}).data.test
        right = classifier.predict(list(store.images[rows])) == np.array(store.class_names)[store.labels[rows]]
        assert 100 - 100 * right.mean() == pytest.approx(run.error, abs=0.3)
        classifier.export("model.onnx")
        session = onnxruntime.InferenceSession("model.onnx")
        assert error(session.run(None, {session.get_inputs()[0].name: images})[0], p) < 1e-4
