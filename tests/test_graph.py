import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.semi_supervised import LabelSpreading

from tests.helpers import error
from tpn.graph import affinity, keep_nearest, normalise
from tpn.propagate import propagate


def scores(vectors, sigma, seeds, neighbours=20, alpha=0.99):
    return propagate(normalise(keep_nearest(affinity(vectors, sigma), neighbours)), seeds, alpha)


def plain_scores(vectors, sigma, seeds, neighbours, alpha):
    scaled = vectors / sigma[:, None]
    weights = np.exp(-0.5 * cdist(scaled, scaled, "sqeuclidean") / vectors.shape[1])
    kept = np.zeros_like(weights, bool)
    for row, order in enumerate(np.argsort(-weights)):
        kept[row, order[:neighbours]] = True
    weights = weights * (kept | kept.T)
    root = np.diag(weights.sum(1) ** -0.5)
    return np.linalg.inv(np.eye(len(weights)) - alpha * root @ weights @ root) @ seeds


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-10), (torch.float32, 1e-3)])
@pytest.mark.parametrize("seed", range(10))
def test_a_batch_of_episodes_matches_plain_float64(seed, dtype, tolerance):
    rng = np.random.default_rng(seed)
    nodes, dim, way, neighbours = rng.integers(2, [80, 200, 10, 30]).tolist()
    parts = (
        rng.normal(size=(3, nodes, dim)),
        rng.uniform(0.5, 2, (3, nodes)) * rng.choice([-1, 1], (3, nodes)),
        rng.random((3, nodes, way)),
    )
    expected = np.stack([plain_scores(*episode, neighbours, 0.99) for episode in zip(*parts, strict=True)])
    assert error(scores(*(torch.from_numpy(part).to(dtype) for part in parts), neighbours), expected) < tolerance


def test_propagation_is_the_limit_of_scikit_learns_spreading():
    weights = affinity(torch.randn(30, 4, dtype=torch.float64), torch.ones(30, dtype=torch.float64)).fill_diagonal_(0)
    labels = np.r_[0, 1, 2, np.full(27, -1)]
    theirs = LabelSpreading(kernel=lambda *_: weights.numpy(), alpha=0.8, max_iter=1000, tol=1e-12).fit(weights, labels)
    ours = propagate(normalise(weights), torch.eye(30, 3, dtype=torch.float64), 0.8)
    assert error(ours / ours.sum(1, keepdim=True), theirs.label_distributions_) < 1e-8


def test_gradients_match_finite_differences():
    vectors, sigma = torch.randn(2, 7, 3).double().requires_grad_(), (torch.rand(2, 7).double() + 0.5).requires_grad_()
    alpha, seeds = torch.tensor(0.9).double().requires_grad_(), torch.eye(7, 2).double()
    assert torch.autograd.gradcheck(lambda v, s, a: scores(v, s, seeds, 3, a), (vectors, sigma, alpha))


@pytest.mark.parametrize("sigma_of_some", [0.0, 1e-30, -1e-7, 1e-3, 1.0, 1e12])
@pytest.mark.parametrize("trouble", ["none", "isolated", "duplicates", "all the same", "all zero"])
@pytest.mark.parametrize("nodes", [3, 40])
@pytest.mark.parametrize("alpha", [0.99, 0.9999])
def test_scores_and_gradients_stay_finite(sigma_of_some, trouble, nodes, alpha):
    vectors, sigma = torch.rand(nodes, 1600) * 5, torch.ones(nodes)
    sigma[: nodes // 2 + 1] = sigma_of_some
    if trouble == "isolated":
        vectors[-1] = 1e4
    elif trouble != "none":
        vectors[: 2 if trouble == "duplicates" else nodes] = vectors[0].clone() * (trouble != "all zero")
    result = scores(vectors.requires_grad_(), sigma.requires_grad_(), torch.eye(nodes, 2), alpha=alpha)
    torch.nn.functional.cross_entropy(result, torch.arange(nodes) % 2).backward()
    assert all(tensor.isfinite().all() for tensor in (result, vectors.grad, sigma.grad))


def test_a_node_with_no_edges_keeps_its_own_label():
    assert torch.equal(propagate(normalise(torch.zeros(3, 3)), torch.eye(3), 0.99), torch.eye(3))
