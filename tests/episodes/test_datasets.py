import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from episodes.catalog import open_store
from episodes.datasets import StoreDataset, save_store
from episodes.errors import InputError
from episodes.splits import split_by_class
from tests.helpers import pattern_images
from tpn.fewshot.trained import Trained

IMAGES, LABELS = pattern_images(3, each=4, channels=3)
IMAGES[0] = 1  # as dark as an image that runs to 1
FORMS = {
    "pillow": Image.fromarray,
    "array": lambda image: image,
    "tensor to 1": lambda image: torch.from_numpy(image).permute(2, 0, 1) / 255,
    "tensor to 255": lambda image: torch.from_numpy(image).permute(2, 0, 1).float(),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_data_set_becomes_a_store(form):
    save_store(
        [(FORMS[form](image), torch.tensor(label)) for image, label in zip(IMAGES, LABELS, strict=True)], "store"
    )
    store = open_store("store")
    assert np.array_equal(store.images, IMAGES) and np.array_equal(store.labels, LABELS)
    assert save_store(StoreDataset(store), "again").fingerprint == store.fingerprint


def test_normalised_images_and_a_taken_folder_are_refused():
    with pytest.raises(InputError, match="no transform"):
        save_store([(torch.randn(3, 8, 8), 0)], "store")
    with pytest.raises(InputError, match="exists already"):
        save_store([(IMAGES[0], 0)], ".")


@pytest.fixture
def l2l():
    return pytest.importorskip("learn2learn")


def test_learn2learns_data_sets_become_the_store_that_their_files_do(l2l):
    for seed, mode in enumerate(("train", "validation", "test")):
        images, _ = pattern_images(2, each=3, size=84, channels=3, seed=seed)
        content = {"image_data": images, "class_dict": {f"{mode} a": [0, 1, 2], f"{mode} b": [3, 4, 5]}}
        Path(f"mini-imagenet-cache-{mode}.pkl").write_bytes(pickle.dumps(content))
    parts = {mode: l2l.vision.datasets.MiniImagenet(".", mode) for mode in ("train", "validation", "test")}
    from_files, converted = open_store("."), save_store(parts, "store", shared_labels=False)
    for column in ("images", "labels", "splits"):
        assert np.array_equal(getattr(converted, column), getattr(from_files, column))


def test_our_model_classifies_learn2learns_tasks_drawn_from_a_store(l2l, run, patterns):
    store, model = open_store(patterns), Trained.load(run).model
    images = StoreDataset(store, split_by_class(store)["test"].rows)
    meta = l2l.data.MetaDataset(images, labels_to_indices=images.labels_to_indices)
    steps = l2l.data.transforms
    tasks = l2l.data.Taskset(
        meta,
        [
            steps.NWays(meta, 3),
            steps.KShots(meta, 6),
            steps.LoadData(meta),
            steps.RemapLabels(meta),
            steps.ConsecutiveLabels(meta),
        ],
    )
    correct = []
    for _ in range(10):
        (support, labels), (queries, answers) = l2l.data.partition_task(*tasks.sample(), shots=2)
        correct.append(model.head(model(support), torch.eye(3)[labels], model(queries)).argmax(1) == answers)
    assert torch.cat(correct).float().mean() > 0.8


def test_learn2learns_maml_differentiates_through_our_encoder(l2l, run):
    maml = l2l.algorithms.MAML(Trained.load(run).model.encoder.network.train().double(), lr=0.1)
    images = torch.rand(12, 1, 28, 28).double() * 255

    def meta_gradient(images):
        learner = maml.clone()
        learner.adapt(learner(images).square().mean())
        return torch.autograd.grad(learner(images).square().mean(), maml.module[0].conv.weight)[0]

    fast = meta_gradient(images)
    for block in maml.module:
        block.can_fuse = lambda _: False
    torch.testing.assert_close(fast, meta_gradient(images))
