"""Near-duplicates, and other ways for a score to flatter."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from episodes import duplicates
from episodes.catalog import open_store
from episodes.config import EpisodeShape
from episodes.info import describe
from episodes.sampling.semi import divide_store
from episodes.seen import Seen
from episodes.splits import all_classes, duplicate_groups, with_benchmark_turns, without_near_duplicates
from tests.helpers import pattern_images


def bursts(sizes, name="bursts.npz", seed=0, **arrays):
    """Frames differ by a shift, exposure and noise. Returns the store, and each frame's burst."""
    rng, burst = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    scenes = [Image.fromarray(rng.integers(30, 200, (7, 7, 3), np.uint8)).resize((132, 132)) for _ in sizes]
    corners = rng.integers(0, 3, (len(burst), 2)).tolist()  # Pillow refuses a box of NumPy integers.
    frames = [
        scenes[n].crop((x, y, x + 128, y + 128)).resize((32, 32)) for n, (x, y) in zip(burst, corners, strict=True)
    ]
    images = np.stack(frames) * rng.uniform(0.8, 1.1, (len(burst), 1, 1, 1)) + rng.normal(0, 4, (len(burst), 32, 32, 3))
    np.savez(name, images=images.clip(0, 255).astype(np.uint8), labels=burst % 2, **arrays)
    return open_store(name), burst


@pytest.mark.parametrize("seed", range(4))
def test_a_burst_stays_on_one_side(seed):
    store, burst = bursts(np.random.default_rng(seed).integers(1, 12, 60), seed=seed)
    assert np.array_equal(store.groups[:, None] == store.groups, burst[:, None] == burst)
    data = divide_store(store, None, 10, seed)
    assert not set(burst[data.test]) & set(burst[data.pool]) and not set(burst[data.val]) & set(burst[data.labelled])
    assert sorted([*data.test, *data.pool]) == list(range(len(burst)))
    assert 0.15 < len(data.test) / len(burst) < 0.25


def test_classes_of_two_long_bursts_can_still_be_tested():
    store, burst = bursts([30, 40, 50, 20])
    assert sorted(set(burst[divide_store(store, None, 1.0, 0).test])) == [0, 3]


def test_data_without_them_is_split_as_ever():
    store, _ = bursts([1] * 80)
    grouped, plain = (divide_store(store, None, 10, 0, grouped) for grouped in (True, False))
    assert np.array_equal(grouped.test, plain.test) and np.array_equal(grouped.labelled, plain.labelled)


def test_a_given_split_is_kept_and_its_near_duplicates_are_reported(caplog):
    store, _ = bursts([2] * 8, split=["train"] * 13 + ["test"] * 3)
    assert describe(store)["near_duplicates"] == [["image 12 (train)", "image 13 (test)"]]
    assert sorted(divide_store(store, None, 2, 0).test) == [13, 14, 15]
    assert "1 test images have near-duplicates" in caplog.text


def test_an_episode_has_one_frame_of_a_burst(caplog):
    store, burst = bursts([3] * 12)
    assert sorted(burst[without_near_duplicates(store, all_classes(store), EpisodeShape(2, 1, 5)).rows]) == [*range(12)]
    assert len(without_near_duplicates(store, all_classes(store), EpisodeShape(2, 1, 9)).rows) == 36
    assert "flatter" in caplog.text


def test_benchmarks_are_left_alone(test_data):
    omniglot = open_store(test_data / "omniglot.npz")
    for store in open_store(test_data / "mnist.npz"), open_store("digits"), with_benchmark_turns(omniglot, {})[0]:
        assert len(set(duplicate_groups(store))) == len(store.labels)


@pytest.mark.parametrize(("pattern", "left"), [("class_{:03}", 4), ("s{}", 4), ("n0153282{}", 0), ("red kite {}", 0)])
def test_serial_names_do_not_make_classes_the_same(pattern, left):
    def store(seed):
        images, labels = pattern_images(4, seed=seed)
        np.savez(f"{seed}.npz", images=images, labels=labels, class_names=list(map(pattern.format, range(4))))
        return open_store(f"{seed}.npz")

    first, second = store(0), store(1)
    assert len(Seen.of(first, all_classes(first)).remove_from(second, all_classes(second), "trained").classes) == left


@pytest.mark.parametrize("part", ["images.u8", "index.npz", "store.json"])
def test_a_damaged_store_is_rebuilt_if_it_is_ours_and_named_if_not(part):
    store, _ = bursts([1] * 4)
    fingerprint, folder = store.fingerprint, store.folder
    Path(folder, part).write_bytes(b"cut")
    with pytest.raises(ValueError, match=r"The store .* is damaged"):
        open_store(folder)
    assert open_store("bursts.npz").fingerprint == fingerprint


def test_a_long_chain_on_a_plain_ground_is_no_burst(monkeypatch):
    """A shape grows by a little from one image to the next."""
    across = np.hypot(*np.mgrid[-16:16, -16:16] * np.array([1, 1.5])[:, None, None])
    images = np.stack([(40 * (radius - across)).clip(0, 255) for radius in np.linspace(6, 10, 60)]).astype(np.uint8)
    sketches, labels = duplicates.sketch(images[..., None]), np.full(60, -1)
    assert np.bincount(duplicates.find_groups(sketches, labels)).max() > 20
    monkeypatch.setattr(duplicates, "MOST_ON_PLAIN_GROUND", 20)
    assert np.bincount(duplicates.find_groups(sketches, labels)).max() <= 20
