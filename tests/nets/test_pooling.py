import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import normalize

from tests.helpers import error
from tpn.nets.pooling import ROOT_STEPS, CovariancePooling, MeanPooling, root_of_product
from tpn.nets.resnet12 import ResNet12
from tpn.nets.whitening import SHRINKAGE, Whitening


@pytest.mark.parametrize("places", [3, 6, 40])
def test_the_root_is_near_scipys_and_exactly_the_steps_on_each_singular_value(places):
    x = torch.randn(1, 6, places).double()
    scaled = (x[0] / x.norm()).numpy()
    vectors, values, _ = np.linalg.svd(scaled, full_matrices=False)
    raised = values
    for linear, cubic in ROOT_STEPS:
        raised = linear * raised - cubic * raised**3
    assert error(root_of_product(x)[0], vectors * raised * values @ vectors.T) < 1e-5
    assert error(root_of_product(x)[0], sqrtm(scaled @ scaled.T + 1e-12 * np.eye(6)).real) < 0.1


@pytest.mark.parametrize(
    ("kind", "channels", "dim"), [(MeanPooling, 8, 8), (CovariancePooling, 8, 36), (CovariancePooling, 640, 2080)]
)
def test_pooling_takes_any_size_and_minds_no_place(kind, channels, dim):
    pooling, maps = kind(channels), torch.rand(5, channels, 4, 4)
    pooling(torch.rand(5, channels, 2, 2))
    vectors = pooling.eval()(maps)
    assert vectors.shape == (5, dim)
    assert error(pooling(maps.flip(2))[:2], vectors[:2]) < 1e-4
    assert error(pooling(maps[:2]), vectors[:2]) < 1e-4


def test_a_blank_image_has_finite_features_and_gradients():
    maps = torch.zeros(2, 8, 3, 3, requires_grad=True)
    CovariancePooling(8)(maps).sum().backward()
    assert maps.grad.isfinite().all()


def test_resnet12_has_the_published_size():
    network = ResNet12(3)
    assert sum(weight.numel() for weight in network.parameters()) == 12_424_320
    assert network(torch.rand(2, 3, 32, 32)).shape == (2, 640, 2, 2)


def test_whitening_gives_cosines_under_the_shrunk_covariance_within_classes():
    labels = torch.arange(200) % 4
    vectors = (torch.randn(4, 6)[labels] + torch.randn(200, 6) @ torch.randn(6, 6) + 3).double()
    whitening = Whitening(6).double().eval()
    whitening.fit(vectors, labels)
    x = normalize(vectors)
    within = LinearDiscriminantAnalysis(store_covariance=True).fit(x, labels).covariance_
    expected = normalize((x - x.mean(0)) @ np.linalg.inv(sqrtm(within / within.trace() + SHRINKAGE * np.eye(6))))
    assert error(whitening(vectors) @ whitening(vectors).T, expected @ expected.T) < 1e-8


def test_whitening_can_be_measured_on_fewer_images_than_it_has_directions():
    whitening = Whitening(300).eval()
    whitening.fit(torch.rand(3, 300), torch.arange(3))
    assert error(whitening(torch.rand(5, 300)).norm(dim=1), torch.ones(5)) < 1e-5
