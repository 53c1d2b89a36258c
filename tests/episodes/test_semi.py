import numpy as np
import pytest

from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.sampling.batches import BatchSampler
from episodes.sampling.semi import divide_store


def store_of(labels, name="data.npz", order=slice(None), images=None, **arrays):
    images = (
        np.random.default_rng(0).integers(256, size=(len(labels), 4, 4), dtype=np.uint8) if images is None else images
    )
    np.savez(
        name,
        **{key: np.asarray(value)[order] for key, value in ({"images": images, "labels": labels} | arrays).items()},
    )
    return open_store(name)


UNEQUAL = np.repeat([0, 1, 2, -1], [50, 100, 250, 30])


@pytest.mark.parametrize(
    ("labels", "counts"), [(30, [10, 10, 10]), (32, [10, 10, 10]), (0.1, [4, 8, 20]), (1.0, [40, 80, 200])]
)
def test_equal_counts_or_equal_shares(labels, counts):
    data = divide_store(store_of(UNEQUAL), None, labels, seed=0)
    assert np.bincount(UNEQUAL[data.labelled]).tolist() == counts
    assert np.bincount(UNEQUAL[data.test]).tolist() == [10, 20, 50]
    assert sorted([*data.pool, *data.test]) == list(range(430))
    assert {*data.labelled, *data.val} <= set(data.pool) and not set(data.labelled) & set(data.val)


def test_the_labelled_images_depend_on_the_data_and_the_seed_alone():
    def chosen(store, seed):
        data = divide_store(store, None, 30, seed)
        return store.hashes[data.labelled].tolist(), set(store.hashes[data.test])

    first, reordered = store_of(UNEQUAL), store_of(UNEQUAL, "reversed.npz", slice(None, None, -1))
    assert chosen(first, 0) == chosen(reordered, 0)
    assert chosen(first, 0)[0] != chosen(first, 1)[0]
    assert chosen(first, 0)[1] == chosen(first, 1)[1]


def test_given_splits_are_kept_and_copies_of_test_images_are_not_trained_on():
    images = np.arange(12, dtype=np.uint8).reshape(12, 1, 1)
    images[0] = images[10]
    store = store_of(np.arange(12) % 2, images=images, split=["train"] * 8 + ["val"] * 2 + ["test"] * 2)
    data = divide_store(store, None, 2, seed=0)
    assert (sorted(data.pool), sorted(data.val), sorted(data.test)) == (list(range(1, 8)), [8, 9], [10, 11])


def test_data_split_by_class_is_refused():
    with pytest.raises(InputError, match="tpn-train"):
        divide_store(store_of(np.arange(12) // 4, split=["train"] * 8 + ["test"] * 4), None, 3, seed=0)


@pytest.mark.parametrize("batch", [7, 20, 45])
def test_batches_pass_over_every_row_evenly(batch):
    sampler = BatchSampler(np.arange(100, 120), batch, 0, "test")
    passes = np.concatenate([sampler.draw(step) for step in range(20)]).reshape(batch, 20)
    assert (np.sort(passes) == np.arange(100, 120)).all()
    assert len(np.unique(passes, axis=0)) == batch


def test_a_labelled_batch_has_every_class():
    sampler = BatchSampler(np.arange(100), 13, 0, "test", labels=np.arange(100) // 10)
    assert all(len(set(sampler.draw(step) // 10)) == 10 for step in range(30))
