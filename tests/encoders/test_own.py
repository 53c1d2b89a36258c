"""A researcher's own encoders and heads, features from elsewhere, and the cache."""

import inspect
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import tpn
from tests.helpers import pattern_images, save_image
from tpn import plugins
from tpn.encoders import cache
from tpn.fewshot.config import HEADS
from tpn.fewshot.plan import make_plan
from tpn.fewshot.train import make_runner
from tpn.fewshot.trained import Trained

ENCODER = """
from torch import nn

class Mine(nn.Sequential):
    def __init__(self, channels, size):
        super().__init__(nn.Conv2d(channels, 8, 4, 4), nn.BatchNorm2d(8), nn.Flatten(), nn.Linear(size**2 // 2, 32))
"""
HEAD = """
from dataclasses import dataclass
from torch import nn
import tpn

@dataclass(eq=False)
class Metric(tpn.Head):
    bias: float = 0.0

    def build(self, dim):
        self.first, self.second = nn.Linear(dim, 16), nn.LazyLinear(16)

    def forward(self, support, one_hot, queries):
        a, b = (self.second(self.first(part.vectors)) for part in (queries, support))
        return self.bias - (a[:, :, None] - b[:, None]).square().sum(-1) @ one_hot
"""


@pytest.mark.parametrize("recipe", [None, "photos"])
def test_an_encoder_in_a_file_serves_all_three_tracks(quick, recipe):
    Path("mine.py").write_text(ENCODER)
    run = tpn.train(encoder="mine.py", config=recipe, **quick | {"size": 48})
    assert min(score.accuracy for score in tpn.evaluate(run, head="all", episodes=5).scores) > 70
    flat = tpn.train(quick["data"], encoder="mine.py", method="pseudo", labels=120, steps=40)
    assert flat.error < 50
    images, labels = pattern_images(30)
    assert (tpn.load(flat).predict(images) == [f"class no. {label}" for label in labels]).mean() > 0.5
    assert (tpn.Classifier(run).fit(images[:36:4], labels[:36:4]).predict(images[:36]) == labels[:36]).all()


def test_a_head_with_weights_is_trained_saved_and_never_scored_untrained(quick, run):
    Path("metric.py").write_text(HEAD)
    with pytest.raises(tpn.InputError, match="no run has trained"):
        tpn.evaluate(run, head="metric.py")
    first, second = (tpn.train(head="metric.py:bias=-1", **quick | {"steps": steps}) for steps in (1, 12))
    heads = [Trained.load(each).model.head for each in (first, second)]
    assert heads[1].bias == -1 and not torch.equal(*(head.second.weight for head in heads))
    own = tpn.evaluate(second, head="all", episodes=9).scores[-1]
    assert (
        own.head == "metric.py"
        and own.accuracy == tpn.evaluate(second, head="metric.py:bias=3", episodes=9).accuracy > 80
    )


@pytest.mark.parametrize("head", plugins.shipped_names(HEADS))
def test_every_shipped_head_trains_the_encoder(quick, head):
    runner = make_runner(make_plan("paper", quick | {"model": {"head": head}}), Path(), torch.device("cpu"))
    runner.gradients(runner.phases[0], 0)
    encoder = runner.phases[0].task.model.encoder
    assert 0 < encoder.network[0].conv.weight.grad.norm() < torch.inf
    assert (encoder.scale is not None) == (head in ("tpn", "graph_kmeans"))


def test_modules_may_be_given_as_objects(quick, monkeypatch):
    @dataclass(eq=False)
    class Scaled(tpn.Head):
        def build(self, dim):
            self.scale = nn.Parameter(torch.rand(dim))

        def forward(self, support, one_hot, queries):
            return -torch.cdist(queries.vectors * self.scale, support.vectors * self.scale) @ one_hot

    def network():
        return nn.Sequential(nn.Conv2d(1, 8, 4, 4), nn.BatchNorm2d(8))

    given = network()
    run = tpn.train(encoder=given, head=Scaled(), **quick)
    accuracy = tpn.evaluate(run, episodes=9).accuracy
    assert accuracy > 80 and not given[1].running_mean.any()
    monkeypatch.setattr(plugins, "_objects", {})  # as in another process
    with pytest.raises(tpn.InputError, match="one of the same settings"):
        tpn.evaluate(run, episodes=9)
    assert tpn.evaluate(run, encoder=network(), head=Scaled(), episodes=9).accuracy == accuracy


def test_an_edited_encoder_does_not_get_its_old_vectors():
    file, vectors = save_image(Path("a.png"), pattern_images(1)[0][0]), []
    for factor in (1, 2):
        Path("mine.py").write_text(
            f"import torch\nclass E(torch.nn.Module):\n forward = lambda _, x: {factor} * x.mean(3)[:, 0]"
        )
        vectors.append(tpn.embed(file, "mine.py", size=28))
    assert np.allclose(2 * vectors[0], vectors[1]) and np.allclose(vectors[0], pattern_images(1)[0][0].mean((1, 2)))


def test_features_from_a_file_score_as_the_images_do(run):
    images, labels = pattern_images(8, each=20, seed=5)
    images[::4] = np.random.default_rng(0).integers(256, size=images[::4].shape)
    np.savez("images.npz", images=images, labels=labels)
    np.savez("features.npz", features=tpn.embed(images, run), labels=labels)
    settings = {"way": 3, "shot": 2, "query": 4, "head": "prototypes"}
    first, second = tpn.evaluate(run, "images.npz", **settings), tpn.evaluate(data="features.npz", **settings)
    assert abs(first.accuracy - second.accuracy) < 3 * first.ci95 < 6
    np.savez("features.npz", features=np.full((160, 2), np.nan), labels=labels)
    with pytest.raises(tpn.InputError, match="finite numbers"):
        tpn.evaluate(data="features.npz")


def test_a_run_as_an_encoder_keeps_what_it_has_seen(run, quick):
    flat = tpn.train(quick["data"], method="supervised", labels=30, steps=1)
    with pytest.raises(tpn.InputError, match="the run trained on"):
        tpn.evaluate(encoder=flat, data=quick["data"])
    assert (
        len(
            tpn.load_encoder(tpn.train("glyphs", encoder=run, steps=1, validation_episodes=2)).seen["train"].class_names
        )
        > 100
    )


def test_the_cache_is_bounded(monkeypatch, tmp_path):
    monkeypatch.setenv("TPN_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 200_000)
    for name, keys in (("first", range(20)), ("second", range(40)), ("second", range(40, 99))):
        with cache.open_cache(name) as kept:
            kept.add((str(key), np.zeros(1000), b"") for key in keys)
    with cache.open_cache("second") as kept:
        assert kept.has("98") and not kept.has("30") and len(list(tmp_path.glob("embeddings/*"))) == 1
    (tmp_path / "embeddings/second-2.sqlite").write_bytes(b"damaged" * 999)
    with cache.open_cache("second") as kept:
        assert not kept.has("98")


def test_the_public_names_are_lazy_and_documented():
    check = "import sys, tpn; tpn.InputError; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
    for name in tpn.__all__:
        value = getattr(tpn, name)
        assert ">>> " in value.__doc__ and (not inspect.isfunction(value) or "Args:" in value.__doc__), name


def test_a_loaded_encoder_keeps_its_history_and_like_modules_stay_apart(run, quick, caplog):
    encoder = tpn.load_encoder(run)
    result = tpn.evaluate(encoder=encoder, data=quick["data"], shot=1, query=1, episodes=2)
    assert set(result.seen_classes) == {*encoder.seen["train"].class_names, *encoder.seen["val"].class_names} != set()
    tpn.train(quick["data"], encoder=run, method="supervised", labels=30, steps=1)
    assert "test images that the encoder was trained on" in caplog.text
    first, second = nn.Conv2d(1, 2, 28), nn.Conv2d(1, 2, 28)
    classifiers = [tpn.Classifier(module, size=28) for module in (first, second)]
    assert torch.equal(classifiers[0].source.encoder.network.weight, first.weight)
