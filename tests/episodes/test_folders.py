"""Which folders are classes, and what happens when tables lie among them."""

import json
from pathlib import Path

import numpy as np
import pytest

from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.store import SPLITS
from tests.helpers import save_image


def read(files, tables=(), **options):
    """Make `data/`, and give each stored file's class and split as `class split`."""
    for value, file in enumerate(files.split()):
        save_image(Path("data", file), np.full((4, 4), value, np.uint8))
    for name, text in dict(tables).items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_text(text.replace(" | ", "\n"), "utf-8")
    store = open_store("data", **options)
    rows = np.argsort(store.images.max((1, 2, 3)))
    return ", ".join(
        f"{[*store.class_names, '?'][store.labels[n]]} {[*SPLITS, ''][store.splits[n]]}".strip() for n in rows
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("images/a/1.png images/b/1.png", "a, b"),
        ("images/a/1.png images/b/1.png masks/1.png", "a, b"),
        ("zip/set/photos/a/1.png zip/set/photos/b/1.png", "a, b"),
        ("scans_part_1/a/1.png scans_part_2/a/2.png scans_part_2/b/1.png", "a, a, b"),
        ("a/images/1.png b/images/1.png", "a, b"),
        ("a/1.png b/1.png images/1.png", "a, b"),
        ("a/1.png b/1.png _Unlabeled/1.png unsorted_photos/x/1.png", "a, b, ?, ?"),
        ("train/train/a/1.png train/train/b/1.png test/test/1.png", "a train, b train"),
        ("seg_train/seg_train/a/1.png seg_test/seg_test/a/1.png seg_pred/seg_pred/1.png", "a train, a test"),
        ("Training_Set/a/1.png TestImages/b/1.png", "a train, b test"),
        ("a/train/1.png a/val/1.png b/train/1.png", "a train, a val, b train"),
        ("train/images/a/1.png train/images/b/1.png val/images/a/1.png", "a train, b train, a val"),
        # These only look like folders that hold files.
        ("bus/1.png train/1.png", "bus, train"),
        ("freight_train/1.png toy_train/1.png", "freight_train, toy_train"),
        ("drawings/1.png photos/1.png", "drawings, photos"),
        ("cat_images/1.png dog_images/1.png", "cat_images, dog_images"),
        ("image/1.png text/1.png", "image, text"),
        ("a/1.png b/1.png cells/a/1.png cells/b/1.png", "a, b"),
        ("1/1.png 2/1.png", "1, 2"),
        ("train/bus/1.png train/train/1.png val/train/1.png", "bus train, train train, train val"),
    ],
)
def test_folders(files, expected):
    assert read(files) == expected


@pytest.mark.parametrize(
    "files", ["images/1.png", "part1/1.png part2/1.png", "train/1.png test/1.png", "x/train_images/1.png"]
)
def test_folders_that_only_hold_files_are_no_classes(files):
    with pytest.raises(InputError, match="no labels"):
        read(files)


def test_such_folders_can_be_made_classes():
    assert read("part1/1.png part2/1.png", label_column="folder") == "part1, part2"


def lines(*labels):
    return "\n".join(json.dumps({"file_name": f"{n}.png", "label": label}) for n, label in enumerate(labels))


@pytest.mark.parametrize(
    ("files", "tables", "expected"),
    [
        ("cam1/0.png cam2/1.png cam2/2.png", {"t.csv": "id,target | 0,a | 1,a | 2,b"}, "a, a, b"),
        ("train/0.png train/1.png test/0.png", {"train.csv": "id,label | 0,a | 1,b", "test.csv": "id | 0"}, "a, b"),
        (
            "train/0.png test/0.png",
            {"train.csv": "id,label | 0.png,a", "test.csv": "id,label | 0.png,b"},
            "a train, b test",
        ),
        (
            "train/0.png train/1.png val/0.png",
            {"train/m.jsonl": lines(1, 2), "val/m.jsonl": lines(2)},
            "1 train, 2 train, 2 val",
        ),
        (
            "img/x.png img/y.png",
            {"meta/labels.txt": "x.png big cat | y.png dog", "README.txt": "See x.png and more."},
            "big cat, dog",
        ),
        (
            "tr/0.png tr/1.png te/2.png",
            {"t.csv": "id,label | 0,a | 1,b", "sample_submission.csv": "id,label | 2,a"},
            "a, b",
        ),
        (
            "train/a/0.png train/b/1.png val/images/2.png val/images/3.png",
            {"val/boxes.txt": "2.png\tb\t0\t1\t5\t7 | 3.png\ta\t1\t0\t6\t8"},
            "a train, b train, b val, a val",
        ),
        ("a/0.png b/1.png b/2.png", {"t.csv": "file,label | 0.png,0 | 1.png,1"}, "a, b, b"),
        ("a/0.png b/1.png b/2.png", {"t.csv": "file,label,fold | a/0.png,a,1 | b/1.png,b,2"}, "a, b, b"),
        ("a/0.png b/1.png", {"t.csv": "file,labeler,predicted_class | 0.png,x,1 | 1.png,y,1"}, "a, b"),
        ("a/0.png b/1.png", {"LICENSE.txt": "a/0.png by one | b/1.png by another"}, "a, b"),
        ("a/0.png b/1.png b/2.png", {"t.csv": "file,clean,noisy | 0.png,a,a | 1.png,b,a | 2.png,b,b"}, "a, b, b"),
        (
            "images/x.png images/y.png annotations/trimaps/x.png",
            {"annotations/list.txt": "# name class | x a | y b"},
            "a, b",
        ),
        ("images/x.png masks/m.png", {"t.csv": "image_id,mask_path,label | x,masks/m.png,a"}, "a"),
        (
            "0.png 1.png 2.png 3.png",
            {"train.csv": "file,site,label | 0.png,N,a | 1.png,S,b", "test.csv": "file,site | 2.png,N | 3.png,S"},
            "a, b",
        ),
        ("0.png 1.png 2.png 3.png", {"train.csv": "id,label | 0,a | 1,b"}, "a, b"),
        ("a/0.png b/1.png", {"sizes.csv": "file,width,height | 0.png,4,5 | 1.png,6,7"}, "a, b"),
        ("a/0.png a/1.png b/0.png b/1.png", {"classes.csv": "id,label | 0,a | 1,b"}, "a, a, b, b"),
    ],
)
def test_tables_among_folders(files, tables, expected):
    assert read(files, tables) == expected


@pytest.mark.parametrize(
    ("table", "column"),
    [("file,label | 0.png,a | 1.png,a | 2.png,b", "label"), ("file,author | 0.png,x | 1.png,x | 2.png,y", "author")],
)
def test_folders_and_a_table_that_disagree_are_refused_until_one_is_chosen(table, column):
    with pytest.raises(InputError, match="give different labels"):
        read("a/0.png b/1.png b/2.png", {"t.csv": table})
    assert read("", label_column="folder") == "a, b, b"
    assert read("", label_column=column) == ", ".join(row[-1] for row in table.split(" | ")[1:])


def test_an_image_in_two_splits_tables_is_refused():
    with pytest.raises(InputError, match="disagree about"):
        read("0.png 1.png", {"train.csv": "file,label | 0.png,a | 1.png,b", "val.csv": "file,label | 1.png,b"})
