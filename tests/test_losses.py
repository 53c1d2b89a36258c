import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import jensenshannon
from scipy.special import softmax

from tests.helpers import error
from tpn import losses


def spread(top):
    return torch.tensor([top] + [(1 - top) / 9] * 9).log()


@pytest.mark.parametrize(
    ("top", "certainty", "scpl"),
    [
        (0.3, 0.0667, 0.125),
        (0.5, 0.2218, 0.12476),
        (0.8, 0.5918, 0.10822),
        (0.95, 0.8661, 0.04622),
        (0.99, 0.9661, 0.01081),
    ],
)
def test_worked_values_of_dcc(top, certainty, scpl):
    assert losses.certainty(spread(top)).item() == pytest.approx(certainty, abs=6e-5)
    assert losses.tsallis_entropy(spread(top), 9).item() == pytest.approx(scpl, abs=6e-6)


def test_other_worked_values():
    p, q = torch.tensor([[0.5, 0.5], [0.9, 0.1]]).log(), torch.tensor([[0.2, 0.8], [0.9, 0.1]]).log()
    assert losses.entropy(p).tolist() == pytest.approx([0.693147, 0.325083], abs=1e-5)
    assert losses.marginal_entropy(p).item() == pytest.approx(0.610864, abs=1e-5)
    assert losses.jensen_shannon(p, q).tolist() == pytest.approx([0.050672, 0], abs=1e-5)
    assert losses.wasserstein(p, q).tolist() == pytest.approx([0.3, 0], abs=1e-6)
    assert losses.squared_error(p, q).tolist() == pytest.approx([0.09, 0], abs=1e-6)
    assert losses.pseudo_label(p, q, losses.is_confident(q, 0.85)).tolist() == pytest.approx([0, 0.105361], abs=1e-5)


def plain_fairness(p, accepted, mean_p, shares):
    p = p[accepted]
    counts = np.bincount(p.argmax(1), minlength=p.shape[1])
    running, batch = mean_p / shares, p.mean(0)[counts > 0] / (counts / len(p))[counts > 0]
    return ((running / running.sum())[counts > 0] * np.log(batch / batch.sum())).sum()


def all_losses(a, b, labels, weights):
    classes = a.shape[1]
    running = torch.arange(1.0, classes + 1).to(a)
    return {
        "cross_entropy": losses.cross_entropy(a, labels, 0.1),
        "soft_cross_entropy": losses.soft_cross_entropy(a, b),
        "entropy": losses.entropy(a),
        "marginal_entropy": losses.marginal_entropy(a),
        "tsallis": losses.tsallis_entropy(a, 3.5),
        "certainty": losses.certainty(a),
        "pseudo_label": losses.pseudo_label(a, b, weights),
        "jensen_shannon": losses.jensen_shannon(a, b),
        "squared_error": losses.squared_error(a, b),
        "wasserstein": losses.wasserstein(a, b),
        "fairness": losses.fairness(a, weights, running, running.flip(0)),
    }


@pytest.mark.parametrize("seed", range(5))
def test_every_loss_matches_plain_float64(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, 12)
    (a, b), labels, accepted = rng.normal(0, 3, (2, 20, classes)), rng.integers(classes, size=20), rng.random(20) < 0.6
    p, q, rows, running = softmax(a, 1), softmax(b, 1), np.arange(20), np.arange(1.0, classes + 1)
    expected = {
        "cross_entropy": -((0.9 * np.eye(classes)[labels] + 0.1 / classes) * np.log(p)).sum(1),
        "soft_cross_entropy": stats.entropy(q, axis=1) + stats.entropy(q, p, axis=1),
        "entropy": stats.entropy(p, axis=1),
        "marginal_entropy": stats.entropy(p.mean(0)),
        "tsallis": (1 - (p**3.5).sum(1)) / 2.5,
        "certainty": 1 - stats.entropy(p, axis=1, base=classes),
        "pseudo_label": -np.log(p[rows, q.argmax(1)]) * accepted,
        "jensen_shannon": jensenshannon(p, q, axis=1) ** 2,
        "squared_error": ((p - q) ** 2).mean(1),
        "wasserstein": 1 - np.minimum(p, q).sum(1),  # the mass that must move
        "fairness": plain_fairness(p, accepted, running, running[::-1]),
    }
    ours = all_losses(
        torch.tensor(a).float(), torch.tensor(b).float(), torch.tensor(labels), torch.tensor(accepted).float()
    )
    for name, value in ours.items():
        assert error(value, expected[name]) < 1e-5, name


@pytest.mark.parametrize("scale", [0, 100, 1e6])
@pytest.mark.parametrize("accepted", [0.0, 1.0])
def test_every_loss_is_finite_on_saturated_logits_and_with_nothing_accepted(scale, accepted):
    a, b = ((scale * torch.randn(6, 10)).requires_grad_() for _ in range(2))
    for name, value in all_losses(a, b, torch.arange(6), torch.full([6], accepted)).items():
        assert value.isfinite().all(), name
        if value.requires_grad:
            assert torch.autograd.grad(value.sum(), a)[0].isfinite().all(), name
        if name in ("pseudo_label", "fairness") and not accepted:
            assert not value.any()


def test_tsallis_tends_to_the_entropy():
    logits = torch.randn(5, 7).double()
    assert error(losses.tsallis_entropy(logits, 1 + 1e-7), losses.tsallis_entropy(logits, 1)) < 1e-5


def test_targets_and_weights_get_no_gradient():
    a, b = torch.randn(4, 3, requires_grad=True), torch.randn(4, 3, requires_grad=True)
    total = losses.wasserstein(a, b) + losses.squared_error(a, b) + losses.soft_cross_entropy(a, b)
    (total + losses.pseudo_label(a, b, losses.certainty(b))).sum().backward()
    assert b.grad is None


@pytest.mark.parametrize("scale", [0, 3, 1e4])
@pytest.mark.parametrize("two_sided", [False, True])
def test_gradient_penalty_of_a_linear_model(scale, two_sided):
    weight, labels = (scale * torch.randn(4, 3).double()).requires_grad_(), torch.arange(12) % 3
    images = torch.randn(12, 4).double().requires_grad_()
    p, w = softmax((images @ weight).detach().numpy(), 1), weight.detach().numpy()
    excess = np.linalg.norm(p[range(12), labels, None] * (w.T[labels] - p @ w.T), axis=1) - 1
    penalty = losses.gradient_penalty(images @ weight, labels, images, two_sided)
    assert penalty.tolist() == pytest.approx(excess**2 if two_sided else excess.clip(0))
    assert torch.autograd.grad(penalty.sum(), weight)[0].isfinite().all()


def test_diversity_is_the_divergence_from_the_labelled_shares_and_fades():
    logits, shares = torch.randn(2, 30, 3, dtype=torch.float64), torch.tensor([0.6, 0.3, 0.1], dtype=torch.float64)
    expected = [-stats.entropy(mean, shares) for mean in logits.softmax(2).mean(1)]
    assert losses.early_diversity(logits, shares, 0.25).tolist() == pytest.approx(np.divide(expected, 2))
    assert not losses.early_diversity(logits, shares, 0.5).any()
