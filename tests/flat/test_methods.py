"""Each method's whole objective against its equation, on a linear model in float64."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.preprocessing import normalize
from torch import nn

from tpn.encoders.config import Architecture
from tpn.encoders.encoder import Encoder
from tpn.flat.config import NetworkConfig, method_names
from tpn.flat.method import load_method
from tpn.flat.model import FlatModel, Network

CLASSES = 4
RNG = np.random.default_rng(0)
LABELLED, WEAK, STRONG = (RNG.random((count, 9)) for count in (4, 30, 30))
WEIGHTS = RNG.normal(0, 3, (3, 9, CLASSES))  # two networks and a teacher


def flat_model(config, channels, size, classes, networks=1):
    architecture = Architecture(config.name, size, channels, {"width": config.width})
    return FlatModel(config, (Network(Encoder(architecture), classes) for _ in range(networks)))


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
    # Each image is blended with the one at the other end of the batch, which has a fifth of the blend.
    rng = SimpleNamespace(
        permutation=lambda count: np.arange(count)[::-1].copy(), beta=lambda a, b, size: np.full(size, 0.8)
    )
    given = {"labels": torch.arange(4), "indices": torch.arange(5, 35), "progress": 0.25, "rng": rng}
    given["lean"] = torch.zeros(CLASSES)
    return SimpleNamespace(teacher=linear(WEIGHTS[2]), **given, **views)


def method_of(name, **options):
    method = load_method(name, CLASSES, options)
    method.build(40)
    return method.double()


def total(terms):
    return sum(terms.unlabelled.values()) if isinstance(terms.unlabelled, dict) else torch.as_tensor(terms.unlabelled)


def blend(values):
    return 0.8 * values + 0.2 * values[::-1]


def virtual_adversarial(p, start):
    """The Hessian of the divergence is `W (diag p − p pᵀ) Wᵀ` for a linear model."""
    moved = start @ WEIGHTS[0]
    direction = (p * moved - p * (p * moved).sum(1, keepdims=True)) @ WEIGHTS[0].T
    return entropy(p, predict(WEAK + 2 * normalize(direction)), axis=1).mean()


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
    aligned = normalize(p / mean_p, "l1").max(1)
    mean, variance = 0.5 / CLASSES + 0.5 * aligned.mean(), 0.5 + 0.5 * aligned.var(ddof=1)
    soft = np.exp(-(np.minimum(aligned - mean, 0) ** 2) / (2 * variance / 4))
    assert soft.min() < 0.99
    return {
        "softmatch": (soft * ce(guess, q)).mean(),
        "vat": virtual_adversarial(p, np.full((30, 9), 0.3)),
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


WITH_OWN_TESTS = {"pi_model", "temporal_ensembling", "flexmatch", "mixup", "mixmatch"}


@pytest.mark.parametrize("name", sorted(set(method_names()) - WITH_OWN_TESTS))
def test_a_method_is_its_equation(name, monkeypatch):
    monkeypatch.setattr(torch, "rand_like", lambda like: torch.full_like(like, 0.3))
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.full_like(like, 0.3))
    options = {"freematch": {"momentum": 0.5, "fairness_weight": 0}, "softmatch": {"momentum": 0.5}}
    method = method_of(name, **options.get(name, {}))
    terms = method.loss(linear(*WEIGHTS[: method.networks]), batch())
    assert total(terms).item() == pytest.approx(equations()[name], rel=1e-9)
    assert terms.labelled.detach().numpy().reshape(-1, 4, CLASSES) == pytest.approx(
        LABELLED @ WEIGHTS[: method.networks]
    )


def test_dcc_with_a_teacher_takes_its_guesses_and_a_sample_of_the_weak_views():
    guess, p = predict(WEAK, 2), predict(WEAK[[0, 16]])
    dwcr = ((1 - entropy(guess, axis=1) / np.log(CLASSES)) * ce(guess.argmax(1), predict(STRONG))).mean()
    loss = total(method_of("dcc", teacher=True).loss(linear(WEIGHTS[0]), batch()))
    assert loss.item() == pytest.approx(2 * dwcr + 0.1 * ((1 - (p**9).sum(1)) / 8).mean(), rel=1e-9)


def test_the_pi_model_compares_two_draws():
    given, draws = batch(), iter([view(WEAK), view(STRONG)])
    given.weak = lambda: next(draws)()
    loss = total(method_of("pi_model").loss(linear(WEIGHTS[0]), given))
    assert loss.item() == pytest.approx(100 * ((predict(WEAK) - predict(STRONG)) ** 2).mean())


def test_temporal_ensembling_learns_from_each_images_own_past():
    method = method_of("temporal_ensembling")
    losses = [total(method.loss(linear(weights), batch())).item() for weights in WEIGHTS]
    first, second, third = (predict(WEAK, network) for network in range(3))
    target = (0.6 * 0.4 * first + 0.4 * second) / (1 - 0.6**2)
    assert losses == pytest.approx([0, 30 * ((second - first) ** 2).mean(), 30 * ((third - target) ** 2).mean()])
    assert method.ensemble.any(1).nonzero().ravel().tolist() == list(range(5, 35))


def test_flexmatch_lowers_the_thresholds_of_the_classes_with_few_confident_images():
    method, p, q = method_of("flexmatch", threshold=0.7), predict(WEAK), predict(STRONG)
    first, second = (method.loss(linear(WEIGHTS[0]), batch()) for _ in range(2))
    counts = np.bincount(p.argmax(1)[p.max(1) >= 0.7], minlength=CLASSES)
    learned = counts / max(counts.max(), 40 - counts.sum())
    accepted = p.max(1) >= (0.7 * learned / (2 - learned))[p.argmax(1)]
    assert first.used.all() and (p.max(1) >= 0.7).sum() < accepted.sum() < 30
    assert total(second).item() == pytest.approx((accepted * ce(p.argmax(1), q)).mean())


def test_vat_keeps_its_step_where_the_network_is_sure():
    model, given, inputs = linear(40 * WEIGHTS[0]).float(), batch(), []
    given.labelled, given.weak = (lambda images=images: view(images)().float() for images in (LABELLED, WEAK))
    model.register_forward_pre_hook(lambda _, images: inputs.append(images[0].detach()))
    method_of("vat").loss(model, given)
    assert (inputs[-1] - inputs[-2]).flatten(1).norm(dim=1).max() == pytest.approx(2, abs=1e-3)


def test_mixup_blends_images_and_labels_alike():
    terms = method_of("mixup").loss(linear(WEIGHTS[0]), batch())
    assert terms.labelled_loss.item() == pytest.approx(
        -(blend(np.eye(4)) * np.log(predict(blend(LABELLED)))).sum(1).mean()
    )


def test_mixmatch_blends_sharpened_guesses_with_the_labels():
    given, draws = batch(), iter([view(WEAK), view(STRONG)])
    given.weak = lambda: next(draws)()
    terms = method_of("mixmatch").loss(linear(WEIGHTS[0]), given)
    guess = normalize((predict(WEAK) + predict(STRONG)) ** 2, "l1")
    targets, p = blend(np.vstack([np.eye(4), guess, guess])), predict(blend(np.vstack([LABELLED, WEAK, STRONG])))
    assert terms.labelled_loss.item() == pytest.approx(-(targets * np.log(p))[:4].sum(1).mean())
    assert total(terms).item() == pytest.approx(75 * ((p - targets)[4:] ** 2).mean())


@pytest.mark.parametrize("name", ["wct", "deep_cotraining"])
def test_attacks_leave_the_running_statistics_alone(name):
    model = flat_model(NetworkConfig(width=8), 1, 16, CLASSES, networks=2)
    images = SimpleNamespace(
        lean=0,
        labels=torch.arange(4),
        labelled=lambda: torch.rand(4, 1, 16, 16),
        strong=lambda: torch.rand(6, 1, 16, 16),
    )
    total(load_method(name, CLASSES, {}).loss(model, images)).backward()
    assert {int(count) for key, count in model.state_dict().items() if key.endswith("num_batches_tracked")} == {1}


@pytest.mark.parametrize(
    ("name", "millions"), [("small_cnn", 1.63), ("wrn_28_2", 1.47), ("cnn13", 3.12), ("fast", 0.28)]
)
def test_networks_have_their_sizes_and_take_small_and_large_images(name, millions):
    model = flat_model(NetworkConfig(name), 3, 32, 10)
    assert sum(weight.numel() for weight in model.parameters()) / 1e6 == pytest.approx(millions, abs=0.006)
    for size in (16, 84):
        assert flat_model(NetworkConfig(name), 1, size, 7)(torch.rand(2, 1, size, size)).shape == (2, 7)
