"""Estimating how common each class is in the pool."""

import numpy as np
import pytest
import torch

from tests.helpers import assert_same_weights, pattern_images
from tpn.flat.plan import make_plan
from tpn.flat.survey import lean
from tpn.flat.train import train
from tpn.runner.checkpoint import read_checkpoint

EVEN = torch.full([4], 0.25)
QUICK = {"method": "dcc", "labels": 12, "steps": 62, "survey": 60, "unlabelled_batch": 32, "network": {"width": 4}}


def test_a_models_own_bias_is_no_lean_and_fewer_labels_allow_more():
    assert not lean(torch.tensor([560, 440, 520, 480]), EVEN, 100).any()
    assert lean(uneven := torch.tensor([800, 300, 500, 400]), EVEN, 100).argsort().tolist() == [1, 3, 2, 0]
    assert not lean(uneven, EVEN, 4).any()
    assert not lean(uneven, uneven / 2000, 100).any()


@pytest.mark.parametrize("sizes", [(60, 60, 60), (150, 40, 15)])
def test_it_finds_a_lopsided_pool_and_changes_nothing_for_an_even_one(sizes, tmp_path):
    images, labels = pattern_images(3, each=150, size=16)
    rows = np.arange(450) % 150 < np.array(sizes)[labels]
    np.savez("data.npz", images=images[rows], labels=labels[rows])
    settings = QUICK | {"data": "data.npz"}
    found = read_checkpoint(train(make_plan("photos", settings), tmp_path / "with").outcome.folder)["tasks"]["0.lean"]
    if len(set(sizes)) > 1:
        assert found.softmax(0).tolist() == pytest.approx(np.divide(sizes, sum(sizes)), abs=0.1)
    else:
        train(make_plan("photos", settings | {"survey": 0}), tmp_path / "without")
        assert_same_weights("with", "without")
