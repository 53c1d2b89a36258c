"""Each method's whole objective against its equation, on a linear model in float64."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy
from torch import nn

from tpn.encoders.config import Architecture
from tpn.encoders.encoder import Encoder
from tpn.flat.config import NetworkConfig, method_names
from tpn.flat.method import load_method
from tpn.flat.model import FlatModel

CLASSES = 4
RNG = np.random.default_rng(0)
LABELLED, WEAK, STRONG = (RNG.random((count, 9)) for count in (4, 30, 30))
WEIGHTS = RNG.normal(0, 3, (3, 9, CLASSES))  # two networks and a teacher


def flat_model(config, channels, size, classes, networks=1):
    architecture = Architecture(config.name, size, channels, {"width": config.width})
    return FlatModel(config, (Encoder(architecture) for _ in range(networks)), classes)


def linear(*weights):
    model = flat_model(NetworkConfig(width=1), 1, 16, CLASSES)
    model.networks = nn.ModuleList(nn.Sequential(nn.Flatten(), nn.Linear(9, CLASSES, bias=False)) for _ in weights)
    for network, weight in zip(model.networks, weights, strict=True):
        network[1].weight.data = torch.tensor(weight.T)
    return model


def view(images):
    return lambda: torch.tensor(images).view(-1, 1, 3, 3)


def batch():
    views = {"labelled": view(LABELLED), "weak": view(WEAK), "strong": view(STRONG)}
    return SimpleNamespace(labels=torch.arange(4), progress=0.25, teacher=linear(WEIGHTS[2]), **views)


def predict(images, network=0):
    return softmax(images @ WEIGHTS[network], 1)


def ce(labels, p):
    return -np.log(p[np.arange(len(p)), labels])


def cotraining(between):
    """JS, L_pl, and the sums over both attacks of the Wasserstein distance, cross-entropy and two-sided penalty."""
    x = np.vstack([LABELLED, STRONG])
    p = [predict(x, 0), predict(x, 1)]
    y = np.r_[np.arange(4), (p[0] + p[1]).argmax(1)[4:]]
    js = (entropy(p[0] + p[1], axis=1) - (entropy(p[0], axis=1) + entropy(p[1], axis=1)) / 2)[4:].mean()
    terms = np.zeros(3)
    for i, j in ((0, 1), (1, 0)):
        attacked = x + 0.02 * np.sign((p[i] - np.eye(CLASSES)[y]) @ WEIGHTS[i].T)
        fooled, middle = predict(attacked, j), predict(x + between * (attacked - x), j)
        slopes = middle[np.arange(len(x)), y, None] * ((np.eye(CLASSES)[y] - middle) @ WEIGHTS[j].T)
        each = abs(p[i] - fooled).sum(1) / 2, -(p[i] * np.log(fooled)).sum(1), (np.linalg.norm(slopes, axis=1) - 1) ** 2
        terms += np.mean(each, axis=1)
    return js, (ce(y, p[0]) + ce(y, p[1]))[4:].mean(), *terms


def equations():
    p, q = predict(WEAK), predict(STRONG)
    h, guess, sure = entropy(p, axis=1), p.argmax(1), p.max(1) >= 0.95
    assert 0 < sure.mean() < 1
    js, pseudo, distance, fooled, penalty = cotraining(between=0.3)
    mean_p = 0.5 / CLASSES + 0.5 * p.mean(0)
    free = p.max(1) >= (0.5 / CLASSES + 0.5 * p.max(1).mean()) * (mean_p / mean_p.max())[guess]
    return {
        "supervised": 0,
        "entropy": 0.5 * h.mean(),
        "pseudo": 0.5 * (sure * ce(guess, p)).mean(),
        "pseudo_entropy": 0.5 * (sure * ce(guess, p) + h).mean(),
        "inform_max": 0.5 * h.mean() - 0.5 * entropy(p.mean(0)),
        "fixmatch": (sure * ce(guess, q)).mean(),
        "freematch": (free * ce(guess, q)).mean(),
        "mean_teacher": 8 * ((q - predict(WEAK, 2)) ** 2).mean(),
        "dcc": 2 * ((1 - h / np.log(CLASSES)) * ce(guess, q)).mean() + 0.1 * ((1 - (p**9).sum(1)) / 8).mean(),
        "deep_cotraining": 10 * js + 0.5 * fooled,
        "wct": 10 * (js + 0.1 * pseudo) + 0.5 * (distance + 10 * penalty),
    }


@pytest.mark.parametrize("name", method_names())
def test_a_method_is_its_equation(name, monkeypatch):
    monkeypatch.setattr(torch, "rand_like", lambda like: torch.full_like(like, 0.3))
    method = load_method(name, CLASSES, {"momentum": 0.5, "fairness_weight": 0} if name == "freematch" else {}).double()
    terms = method.loss(linear(*WEIGHTS[: method.networks]), batch())
    assert torch.as_tensor(terms.unlabelled).item() == pytest.approx(equations()[name], rel=1e-9)
    assert terms.labelled.detach().numpy().reshape(-1, 4, CLASSES) == pytest.approx(
        LABELLED @ WEIGHTS[: method.networks]
    )


@pytest.mark.parametrize("name", ["wct", "deep_cotraining"])
def test_attacks_leave_the_running_statistics_alone(name):
    model = flat_model(NetworkConfig(width=8), 1, 16, CLASSES, networks=2)
    images = SimpleNamespace(
        labels=torch.arange(4), labelled=lambda: torch.rand(4, 1, 16, 16), strong=lambda: torch.rand(6, 1, 16, 16)
    )
    load_method(name, CLASSES, {}).loss(model, images).unlabelled.backward()
    assert {int(count) for key, count in model.state_dict().items() if key.endswith("num_batches_tracked")} == {1}


@pytest.mark.parametrize(
    ("name", "millions"), [("small_cnn", 1.63), ("wrn_28_2", 1.47), ("cnn13", 3.12), ("fast", 0.28)]
)
def test_networks_have_their_sizes_and_take_small_and_large_images(name, millions):
    model = flat_model(NetworkConfig(name), 3, 32, 10)
    assert sum(weight.numel() for weight in model.parameters()) / 1e6 == pytest.approx(millions, abs=0.006)
    for size in (16, 84):
        assert flat_model(NetworkConfig(name), 1, size, 7)(torch.rand(2, 1, size, size)).shape == (2, 7)
