import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from episodes import build
from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.sources import glyphs
from tests.helpers import pattern_images, save_image

NAMES = ["01", "1", "NA", "café au lait", "train", "猫"]


def save_folders(root, channels=3):
    images, labels = pattern_images(len(NAMES), each=3, channels=channels)
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        save_image(Path(root, NAMES[label], f"{index:02}.png"), image)
    return images, labels


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("root", ["data", "data/unzipped"])
def test_folders_and_arrays_give_the_same_store(channels, root):
    images, labels = save_folders(root, channels)
    np.savez("data.npz", images=images, labels=labels, class_names=NAMES)
    store = open_store("data")
    assert np.array_equal(store.images, images)
    assert np.array_equal(store.take(np.array([17, 0, 5, 5])), images[[17, 0, 5, 5]])
    assert store.class_names == NAMES
    assert store.fingerprint == open_store("data.npz").fingerprint


def test_decoding_in_processes_keeps_the_order(monkeypatch):
    monkeypatch.setattr(build, "PROCESSES_FROM", 1)
    monkeypatch.setattr(build, "CHUNK", 4)
    images, _ = save_folders("data")
    assert np.array_equal(open_store("data").images, images)


def test_split_folders():
    for index, (split, name) in enumerate([("Train", "a"), ("Train", "b"), ("validation", "c"), ("test", "d")]):
        save_image(Path("data", split, name, "0.png"), np.full((4, 4), index, np.uint8))
    store = open_store("data")
    assert {store.class_names[label]: split for label, split in zip(store.labels, store.splits, strict=True)} == {
        "a": 0,
        "b": 0,
        "c": 1,
        "d": 2,
    }


def test_litter_is_ignored_and_a_broken_image_is_named(caplog):
    images, labels = save_folders("data")
    for litter in (".DS_Store", "README.md", "1/Thumbs.db", "1/._03.png"):
        Path("data", litter).write_text("litter")
    for folder in ("__MACOSX", ".ipynb_checkpoints"):
        shutil.copytree("data/1", f"data/{folder}")
    cut = Path("data/1/04.png")
    cut.write_bytes(cut.read_bytes()[:200])
    Path("data/NA/06.png").rename("data/NA/06.dat")
    for _ in range(2):  # from the cache too
        caplog.clear()
        store = open_store("data")
        assert "Could not read 1 file" in caplog.text and "04.png" in caplog.text
    assert np.array_equal(store.images, np.delete(images, 4, 0))
    assert np.array_equal(store.labels, np.delete(labels, 4))


def test_the_cache_is_used_until_the_files_change():
    images, _ = save_folders("data")
    first = open_store("data")
    built = Path(first.images.filename).stat().st_mtime_ns
    assert Path(open_store("data", 28, 3).images.filename).stat().st_mtime_ns == built
    save_image(Path("data/01/00.png"), 255 - images[0])
    assert np.array_equal(open_store("data").images[0], 255 - images[0])
    Path("data/01/01.png").unlink()
    assert len(open_store("data").labels) == 17


def test_one_colour_image_makes_the_store_colour():
    save_folders("data", channels=1)
    save_image(Path("data/猫/zz.png"), Image.new("RGB", (300, 200), "red"))
    assert open_store("data").images[-1, 0, 0].tolist() == [255, 0, 0]


def test_arrays_take_names_or_gapped_numbers_as_labels():
    images = np.zeros((4, 3, 3), np.uint8)
    np.savez("names.npz", images=images, labels=[b"cat", b"", b"ant", b"cat"])
    np.savez("numbers.npz", images=images, labels=[70.0, -1, 9, 70])
    names, numbers = open_store("names.npz"), open_store("numbers.npz")
    assert (names.labels.tolist(), numbers.labels.tolist()) == ([1, -1, 0, 1], [0, -1, 1, 0])
    assert (names.class_names, names.named, numbers.class_names, numbers.named) == (
        ["ant", "cat"],
        True,
        ["70", "9"],
        False,
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": np.zeros((2, 4, 4))}, "uint8"),
        ({"images": np.zeros((2, 3, 8, 8), np.uint8)}, "height, width, channels"),
        ({"labels": [0]}, "one each"),
        ({"labels": [0, 0.5]}, "whole numbers"),
        ({"labels": np.array([0, None])}, "plain arrays"),
        ({"class_names": ["a"]}, "only 1 class_names"),
        ({"class_names": ["a", "a"]}, "distinct"),
        ({"split": ["train", "dev"]}, "'dev'"),
    ],
)
def test_bad_arrays_are_explained(change, message):
    np.savez("bad.npz", **{"images": np.zeros((2, 4, 4), np.uint8), "labels": [0, 1]} | change)
    with pytest.raises(InputError, match=message):
        open_store("bad.npz")


def test_glyphs_are_repeatable_and_have_no_look_alikes():
    store = open_store("glyphs")
    assert np.array_equal(store.images, glyphs.read().images)
    assert len(store.class_names) > 200
    assert len(set(store.hashes)) == len(store.hashes)
    assert "LATIN CAPITAL LETTER A" in store.class_names
    alike = {
        "GREEK CAPITAL LETTER ALPHA",
        "CYRILLIC CAPITAL LETTER A",
        "LATIN SMALL LETTER O",
        "CYRILLIC SMALL LETTER A",
    }
    assert not alike & set(store.class_names)


def test_a_table_of_something_else_beside_the_folders_is_ignored():
    save_folders("data/train")
    for name in ("train", "test"):
        Path(f"data/{name}.csv").write_text("id,width\n1,28\n")
    assert open_store("data").class_names == NAMES


def test_an_npz_of_images_alone_is_unlabelled():
    np.savez("pool.npz", images=np.zeros((2, 4, 4), np.uint8))
    assert open_store("pool.npz").labels.tolist() == [-1, -1]


def test_archives_that_hold_the_same_names_are_refused():
    save_folders("data")
    for name in ("train", "test"):
        shutil.make_archive(f"packed/{name}", "zip", "data")
    with pytest.raises(InputError, match="both hold"):
        open_store("packed")


def test_a_failed_rebuild_keeps_the_old_store():
    save_folders("data")
    folder = open_store("data").folder
    for file in Path("data").rglob("*.png"):
        file.write_bytes(b"")
    with pytest.raises(InputError, match="No image"):
        open_store("data")
    assert folder.exists()
