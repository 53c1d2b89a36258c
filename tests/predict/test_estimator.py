import sys

import numpy as np
import pytest
import torch
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils.estimator_checks import check_estimator

from tests.helpers import clusters, error
from tpn.clusters import unit
from tpn.encoders.features import Features
from tpn.fewshot.heads.graph_ridge import GraphRidge
from tpn.graph import keep_nearest, normalise
from tpn.neighbours import search
from tpn.neighbours.space import Space
from tpn.neighbours.sparse_graph import neighbour_graph
from tpn.predict.estimator import LabelPropagation
from tpn.predict.transduction import Transduction
from tpn.propagate import propagate, propagate_sparse, ridge


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(LabelPropagation())
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("nodes", [2, 7, 150])
def test_the_sparse_graph_and_solver_match_the_episodic_ones(nodes):
    z = unit(torch.randn(nodes, 50).double())
    dense = normalise(keep_nearest((z @ z.T).exp(), 9).fill_diagonal_(0))
    cosines, indices = search.nearest_others(z, 8)
    graph = neighbour_graph(cosines.exp(), indices)
    assert error(graph.times(torch.eye(nodes).double()), dense) < 1e-10
    assert error(propagate_sparse(graph.times, z, 0.8), propagate(dense, z, 0.8)) < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_head_graph_ridge_is_the_labelling_method(seed):
    x, _, y = clusters(60, 30, 10, 10, noise=1.7, seed=seed)
    support, queries = (Features(torch.from_numpy(x[rows])) for rows in (y >= 0, y < 0))
    labels = GraphRidge()(support, torch.eye(4), queries).argmax(1).numpy()
    assert (labels == Transduction(Space(x), y, 4).probabilities.argmax(1).numpy()[y < 0]).mean() > 0.98


@pytest.mark.parametrize("rows", [5, 50])
def test_ridge_is_scikit_learns(rows):
    x, targets = torch.randn(rows, 10).double(), torch.eye(3).double()[torch.arange(rows) % 3]
    assert error(ridge(x, targets), Ridge(fit_intercept=False).fit(x, targets).coef_.T) < 1e-10


@pytest.mark.parametrize("dim", [32, 101])
def test_the_index_finds_nearly_all_that_exact_search_does(dim):
    z = unit(torch.from_numpy(clusters(*[60] * 50, dim=dim)[0]))
    exact, found = search.nearest(z, z, 9)[1], search._approximate(z, z, 9)[1]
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
    x, truth, y = clusters(8000, 7000, noise=0.5)
    assert (LabelPropagation().fit(x.astype(float), y).transduction_ == truth).mean() > 0.99


def test_a_pool_of_one_class_is_not_shared_out():
    ours, linear = [], []
    for x, truth, y in (clusters(200, 1, 1, 1, noise=1.5, seed=seed) for seed in range(20)):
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


@pytest.mark.parametrize("padding", [0, 60])
@pytest.mark.parametrize(
    "data",
    [
        datasets.make_blobs(400, centers=[[2, 2], [8, 8]], random_state=0),
        datasets.make_circles(400, noise=0.04, factor=0.5, random_state=0),
        datasets.make_moons(400, noise=0.05, random_state=0),
    ],
)
def test_points_in_few_dimensions_may_have_any_shape(data, padding):
    x, truth = np.pad(data[0], [(0, 0), (0, padding)]), data[1]
    y = np.where(np.isin(np.arange(300), np.unique(truth, return_index=True)[1]), truth[:300], -1)
    model = LabelPropagation().fit(x[:300], y)
    assert (model.transduction_ == truth[:300]).mean() > 0.99 and model.score(x[300:], truth[300:]) > 0.98
    assert len(set(model.suggest())) == 20 and (y[model.suggest()] < 0).all()


def test_blobs_in_one_direction_are_told_apart_in_many_dimensions():
    x, truth = datasets.make_blobs([100, 100], centers=[[5] * 80, [10] * 80], shuffle=False, random_state=0)
    y = np.where(np.arange(200) % 100, -1, truth)
    assert (LabelPropagation().fit(x, y).transduction_ == truth).all()


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_it_keeps_up_with_label_spreading_on_the_bundled_data(name):
    x, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
    y = np.where(np.random.default_rng(0).random(len(x)) < 0.1, truth, -1)
    models = LabelPropagation(), LabelSpreading(kernel="knn")
    ours, theirs = ((model.fit(x, y).transduction_ == truth).mean() for model in models)
    assert ours > theirs - 0.02
