import sys

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

from tests.helpers import error
from tpn.clusters import unit
from tpn.encoders.features import Features
from tpn.fewshot.heads.graph_ridge import SHARPNESS, GraphRidge
from tpn.graph import affinity, keep_nearest, normalise
from tpn.predict import neighbours
from tpn.predict.estimator import LabelPropagation
from tpn.predict.sparse_graph import neighbour_graph
from tpn.propagate import propagate, propagate_sparse, ridge


def clusters(*sizes, noise=1.0, dim=40, seed=0):
    """Features, their true labels, and labels for only the first of each cluster."""
    rng, truth = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    x = rng.normal(size=(len(sizes), dim))[truth] + noise * rng.normal(size=(len(truth), dim))
    return x.astype(np.float32), truth, np.where(np.diff(truth, prepend=-1), truth, -1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(LabelPropagation())
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("nodes", [2, 7, 150])
def test_the_sparse_graph_and_solver_match_the_episodic_ones(nodes):
    z = unit(torch.randn(nodes, 50).double())
    weights = keep_nearest(affinity(z, torch.full((nodes,), (SHARPNESS * 50) ** -0.5, dtype=z.dtype)), 9)
    dense, graph = normalise(weights.fill_diagonal_(0)), neighbour_graph(z, 8)
    assert error(graph.times(torch.eye(nodes).double()), dense) < 1e-10
    assert error(propagate_sparse(graph.times, z, 0.8), propagate(dense, z, 0.8)) < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_head_graph_ridge_is_the_estimator(seed):
    x, _, y = clusters(60, 30, 10, 10, noise=1.7, seed=seed)
    support, queries = (Features(torch.from_numpy(x[rows])) for rows in (y >= 0, y < 0))
    labels = GraphRidge()(support, torch.eye(4), queries).argmax(1).numpy()
    assert (labels == LabelPropagation().fit(x, y).transduction_[y < 0]).mean() > 0.98


@pytest.mark.parametrize("rows", [5, 50])
def test_ridge_is_scikit_learns(rows):
    x, targets = torch.randn(rows, 10).double(), torch.eye(3).double()[torch.arange(rows) % 3]
    assert error(ridge(x, targets), Ridge(fit_intercept=False).fit(x, targets).coef_.T) < 1e-10


@pytest.mark.parametrize("dim", [32, 101])
def test_the_index_finds_nearly_all_that_exact_search_does(dim):
    z = unit(torch.from_numpy(clusters(*[60] * 50, dim=dim)[0]))
    exact, found = neighbours.nearest(z, z, 9)[1], neighbours._approximate(z, z, 9)[1]
    assert (exact[:, :, None] == found[:, None]).any(2).float().mean() > 0.95
    assert "faiss" not in sys.modules  # beside torch, it would crash on macOS


@pytest.mark.parametrize("seed", range(3))
def test_a_lopsided_pool_helps_and_confidence_ranks_the_mistakes(seed):
    x, truth, y = clusters(300, 100, 40, 20, 20, noise=1.7, seed=seed)
    model = LabelPropagation().fit(x, y)
    correct, confidence = model.transduction_ == truth, model.label_distributions_.max(1)
    assert correct.mean() > LogisticRegression().fit(x[y >= 0], y[y >= 0]).score(x, truth) + 0.05
    assert confidence[correct].mean() > confidence[~correct].mean() + 0.05


@pytest.mark.parametrize("shots", [1, 8])
def test_features_that_tell_nothing_lower_the_confidence(shots):
    x, truth, _ = clusters(200, 200, noise=30, dim=200 if shots == 1 else 32)
    y = np.where(np.arange(400) % 200 < shots, truth, -1)
    assert LabelPropagation().fit(x, y).label_distributions_.max(1)[y < 0].mean() < 0.75


def test_float64_goes_through_the_index_too():
    x, truth, y = clusters(8000, 7000, noise=0.5, dim=8)
    assert (LabelPropagation().fit(x.astype(float), y).transduction_ == truth).mean() > 0.99


def test_a_pool_of_one_class_is_not_shared_out():
    ours, linear = [], []
    for x, truth, y in (clusters(200, 1, 1, 1, noise=1.5, seed=seed) for seed in range(6)):
        ours.append((LabelPropagation().fit(x, y).transduction_ == truth).mean())
        linear.append(LogisticRegression().fit(x[y >= 0], y[y >= 0]).score(x, truth))
    assert np.mean(ours) > np.mean(linear) + 0.05


def test_a_class_may_be_several_clusters():
    x, truth, y = clusters(*[40] * 8, noise=0.7)
    assert (LabelPropagation().fit(x, np.where(y < 0, -1, y % 2)).transduction_ == truth % 2).mean() > 0.99


def test_a_cluster_that_no_label_reaches_is_flagged_and_suggested():
    x, truth, y = clusters(50, 50, 50, 30, noise=0.5)
    y[truth == 3] = -1
    model = LabelPropagation().fit(x, y)
    assert np.array_equal(model.unlike_, truth == 3)
    assert truth[model.suggest()[0]] == 3


def test_a_stray_sample_is_flagged():
    x, truth, y = clusters(50, 50, 50, 1, noise=0.5, dim=200)
    assert np.array_equal(LabelPropagation().fit(x, np.where(y == 3, -1, y)).unlike_, truth == 3)


def test_new_samples_are_labelled_like_the_fitted_ones_and_names_may_be_text():
    x, truth, y = clusters(80, 80, 80, noise=1.3)
    names = np.array(["a", "b", "c", "-1"], object)
    model = LabelPropagation().fit(x[::2], names[y[::2]])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(x[1::2], names[truth[1::2]]) > 0.95


def test_no_labels_at_all_are_refused():
    with pytest.raises(ValueError, match="label at least one"):
        LabelPropagation().fit(np.eye(3), [-1] * 3)


def test_a_class_may_be_called_none():
    x, truth, y = clusters(20, 20, noise=0.2)
    names = np.array(["None", "Some", None], object)
    assert (LabelPropagation().fit(x, names[y]).transduction_ == names[truth]).all()
