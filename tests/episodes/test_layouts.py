"""The same images, written in each benchmark's layout, give the same store."""

import gzip
import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torchvision
from PIL import Image
from scipy.io import savemat

from episodes.cards import all_cards
from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.splits import split_by_class, with_benchmark_turns
from tests.helpers import pattern_images, save_image


def benchmark(card, size, classes=2):
    """By split: three images of each of the card's first classes, and their names, with the classes interleaved."""
    parts = {}
    for seed, (split, names) in enumerate(all_cards()[card].classes.items()):
        images, labels = pattern_images(len(names[:classes]), each=3, size=size, channels=3, seed=seed)
        order = np.random.default_rng(seed).permutation(len(labels))
        parts[split] = images[order], [names[label] for label in labels[order]]
    return parts


def content(store):
    return {
        split: {name: sorted(map(bytes, store.images[rows])) for name, rows in pool.classes.items()}
        for split, pool in split_by_class(store).items()
    }


def expected(parts):
    return {
        split: {
            name: sorted(bytes(image) for image, own in zip(images, names, strict=True) if own == name)
            for name in names
        }
        for split, (images, names) in parts.items()
    }


def dump(path, value, protocol=4):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(pickle.dumps(value, protocol))


def png(image):
    Image.fromarray(image).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def ren_mini(split, images, names, key=str, protocol=4):
    rows = {key(name): [row for row, own in enumerate(names) if own == name] for name in names}
    dump(f"data/mini-imagenet-cache-{split}.pkl", {key("image_data"): images, key("class_dict"): rows}, protocol)


def learn2learn_mini(split, images, names):
    ren_mini(split.replace("val", "validation"), images, names, str.encode, protocol=2)
    dump(f"data/mini-imagenet-bookkeeping-{split}.pkl", {})


def metaoptnet_mini(split, images, names):
    numbers = {name: int(name[1:]) for name in names}
    content = {"data": images, "labels": [numbers[name] for name in names], "catname2label": numbers}
    dump(f"data/miniImageNet_category_split_{split.replace('train', 'train_phase_train')}.pickle", content, 5)
    dump("data/miniImageNet_category_split_train_phase_val.pickle", {})


def ravi(split, images, names, place="images/{name}{rank:08}.jpg"):
    lines = ["filename,label"]
    for row, (image, name) in enumerate(zip(images, names, strict=True)):
        rank = names[:row].count(name) + 2
        save_image(
            Path("data", place.format(name=name, rank=rank, number=[0, 2, 9, 10, 100][rank])), image, format="PNG"
        )
        lines.append(f"{name}{rank:08}.jpg,{name}")
    Path(f"data/{split}.csv").write_text("\n".join(lines))


def ilsvrc(split, images, names):
    ravi(split, images, names, "train/{name}/{name}_{number}.JPEG")
    for name in names:  # the first of each synset, which the tables do not pick
        save_image(Path(f"data/train/{name}/{name}_2.JPEG"), images[0])


def folders(split, images, names):
    for row, (image, name) in enumerate(zip(images, names, strict=True)):
        save_image(Path(f"data/{split}/{name}/{row}.png"), image)


def tiered_labels(split, names):
    card = all_cards()["tieredimagenet"]
    classes = sorted(set(names), reverse=True)
    words = [card.words[split][card.classes[split].index(name)].title() + ", and so on" for name in classes]
    labels = np.array([classes.index(name) for name in names], np.int32)
    dump(f"data/tiered-imagenet/{split}_labels.pkl", {"label_specific": labels, "label_specific_str": words}, 2)


def tiered_png(split, images, names):
    tiered_labels(split, names)
    dump(
        f"data/tiered-imagenet/{split}_images_png.pkl",
        [np.frombuffer(png(image), np.uint8)[:, None] for image in images],
        2,
    )


def tiered_arrays(split, images, names):
    tiered_labels(split, names)
    np.savez(f"data/tiered-imagenet/{split}_images.npz", images=images[..., ::-1])


@pytest.mark.parametrize(
    "write", [ren_mini, learn2learn_mini, metaoptnet_mini, ravi, ilsvrc, tiered_png, tiered_arrays]
)
def test_imagenet_layouts(write):
    parts = benchmark("tieredimagenet" if "tiered" in write.__name__ else "miniimagenet", 84)
    for split, part in parts.items():
        folders(split, *part)
    Path("data").rename("plain")
    for split, part in parts.items():
        write(split, *part)
    assert content(open_store("data")) == expected(parts)
    assert open_store("data").fingerprint == open_store("plain").fingerprint


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_a_layout(kind):
    parts = benchmark("miniimagenet", 84)
    for split, part in parts.items():
        ren_mini(split, *part)
    assert content(open_store(shutil.make_archive("packed", kind, ".", "data"))) == expected(parts)


def test_a_pickle_as_python_2_wrote_it():
    pixels = bytes(range(200, 212))
    array = (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01(K\x01K\x02K\x02K\x03t"
        b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x0c"
        + pixels
        + b"tb"
    )
    Path("mini-imagenet-cache-test.pkl").write_bytes(
        b"\x80\x02}(U\nimage_data" + array + b"U\nclass_dict}U\x02n1]K\x00asu."
    )
    assert (open_store(".").images.tobytes(), open_store(".").class_names) == (pixels, ["n1"])


def test_metaoptnets_tieredimagenet_has_numbers_for_classes():
    parts = benchmark("tieredimagenet", 84)
    for split, (images, names) in parts.items():
        tiered_arrays(split, images, names)
        dump(f"data/tiered-imagenet/{split}_labels.pkl", {"labels": [int(name[1:]) for name in names]})
    store = open_store("data")
    assert not store.named
    assert [list(part.values()) for part in content(store).values()] == [
        [part[name] for name in sorted(part)] for part in expected(parts).values()
    ]


@pytest.mark.parametrize(("card", "prefix"), [("cifar-fs", "CIFAR_FS"), ("fc100", "FC100")])
def test_metaoptnets_cifar(card, prefix):
    parts, fine = benchmark(card, 32, classes=100), all_cards()["cifar100"].classes["all"]
    for split, (images, names) in parts.items():
        dump(f"data/{prefix}_{split}.pickle", {"data": images, "labels": [fine.index(name) for name in names]})
    assert content(open_store("data")) == expected(parts)


def test_parquet_is_pooled_and_split_by_synset():
    parts = benchmark("miniimagenet", 8, classes=100)
    images, names = (
        np.concatenate([part[0] for part in parts.values()]),
        [name for part in parts.values() for name in part[1]],
    )
    synsets = sorted(set(names))
    about = {"huggingface": json.dumps({"info": {"features": {"label": {"names": synsets}}}})}
    Path("hub/data").mkdir(parents=True)
    for name, rows in {"train": slice(0, None, 2), "validation": slice(1, None, 2), "test": slice(9)}.items():
        columns = {
            "image": [{"bytes": png(image), "path": None} for image in images[rows]],
            "label": list(map(synsets.index, names[rows])),
        }
        pq.write_table(pa.table(columns, metadata=about), f"hub/data/{name}-00000-of-00001.parquet")
    assert content(open_store("hub")) == expected(parts)


def test_omniglot_is_small_and_white_on_black():
    ink = Image.fromarray(pattern_images(1, size=108)[0][0, :105, :105, 0] > 90)
    for part, alphabet in (("background", "Latin"), ("evaluation", "Tengwar")):
        save_image(Path(f"omniglot-py/images_{part}/{alphabet}/character01/0001_01.png"), ink)
    store = open_store(".")
    assert store.class_names == ["Latin/character01", "Tengwar/character01"]
    assert np.array_equal(
        store.images[0, ..., 0], 255 - np.asarray(ink.convert("L").resize((28, 28), Image.Resampling.LANCZOS))
    )


def test_omniglots_turns_stay_in_their_split(test_data):
    store = open_store(str(test_data / "omniglot.npz"))
    turned, pools = with_benchmark_turns(store, split_by_class(store))
    assert [len(pool.classes) for pool in pools.values()] == [4 * 1028, 4 * 172, 4 * 423]
    for pool in pools.values():
        name = next(iter(pool.classes))
        upright, quarter = (turned.images[pool.classes[each]] for each in (name, f"{name} turned 90°"))
        assert np.array_equal(np.rot90(upright, 1, (1, 2)), quarter)


def assert_same_as_torchvision(root, splits):
    store = open_store(root)
    for code, theirs in zip((0, 2), splits, strict=True):
        rows = np.flatnonzero(store.splits == code)
        assert len(rows) == len(theirs) > 0
        for row, (image, label) in zip(rows, theirs, strict=True):
            assert np.array_equal(store.images[row].squeeze(), image)
            name = getattr(theirs, "classes", "0123456789")[label]
            assert store.class_names[store.labels[row]] == name.split(" - ")[0]


@pytest.mark.parametrize("gzipped", [False, True])
def test_mnist(gzipped):
    Path("root/MNIST/raw").mkdir(parents=True)
    for seed, part in enumerate(("train", "t10k")):
        images, labels = pattern_images(10, each=2, seed=seed)
        for name, array in (("images-idx3", images[..., 0]), ("labels-idx1", labels.astype(np.uint8))):
            content = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes() + array.tobytes()
            Path(f"root/MNIST/raw/{part}-{name}-ubyte").write_bytes(content)
            Path(f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(content))
    assert_same_as_torchvision(
        "." if gzipped else "root", [torchvision.datasets.MNIST("root", train) for train in (True, False)]
    )


@pytest.mark.parametrize("kind", [torchvision.datasets.CIFAR10, torchvision.datasets.CIFAR100])
def test_cifar(kind, monkeypatch):
    monkeypatch.setattr(torchvision.datasets.cifar, "check_integrity", lambda *_: True)
    key = kind.meta["key"].removesuffix("_names") + "s"
    dump(f"root/{kind.base_folder}/{kind.meta['filename']}", {kind.meta["key"]: ["dog", "cat", "ant"]})
    for seed, (name, _) in enumerate(kind.train_list + kind.test_list):
        images, labels = pattern_images(3, each=2, size=32, channels=3, seed=seed)
        dump(
            f"root/{kind.base_folder}/{name}",
            {"data": images.transpose(0, 3, 1, 2).reshape(6, -1), key: labels.tolist()},
        )
    assert_same_as_torchvision("root", [kind("root", train) for train in (True, False)])


def test_svhn(monkeypatch):
    monkeypatch.setattr(torchvision.datasets.svhn, "check_integrity", lambda *_: True)
    for seed, part in enumerate(("train", "test", "extra")):
        images, labels = pattern_images(10, each=2, size=32, channels=3, seed=seed)
        savemat(f"{part}_32x32.mat", {"X": images.transpose(1, 2, 3, 0), "y": labels[:, None].astype(np.uint8) + 1})
    assert_same_as_torchvision(".", [torchvision.datasets.SVHN(".", part) for part in ("train", "test")])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"notes.txt": b"", "x.bin": b""},
            r"holds notes.txt, x.bin, but `data` expects .*class folders.*mini-imagenet",
        ),
        ({"train_images_png.pkl": b""}, "train_labels.pkl is missing"),
        ({"mini-imagenet-cache-val.pkl": b"<html>"}, "not a whole pickle"),
        ({"mini-imagenet-cache-val.pkl": pickle.dumps({"image_data": 1})}, "has no 'class_dict'"),
        ({"train_32x32.mat": b"<html>" * 50}, "cannot be read"),
        ({"a/train_32x32.mat": b"", "b/FC100_val.pickle": b""}, "several data sets"),
    ],
)
def test_a_folder_that_does_not_fit_is_explained(files, message):
    for name, data in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        open_store(".")
