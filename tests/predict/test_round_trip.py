"""A label stays with its picture, and keeps its meaning through other programs."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from episodes.errors import InputError
from tests.helpers import pattern_images, save_image
from tpn.predict.estimator import LabelPropagation
from tpn.predict.label import label_images

IMAGES, LABELS = pattern_images(2, each=12, seed=3)


@pytest.fixture
def given(run):
    """Gives the labels that a run takes as certain, by file name."""

    def given(*labelled, pool="pool", out=None):
        rows = label_images(labelled, pool, out, encoder=run).rows
        return {Path(row.path).name: row.label for row in rows if row.status == "labelled"}

    return given


@pytest.fixture
def table(given, request):
    """The predictions for six images, as pandas reads them."""
    for label, name in enumerate(getattr(request, "param", "ab")):
        save_image(Path("known", name, "0.png"), IMAGES[12 * label])
    for number in range(6):
        save_image(Path(f"pool/{number}.png"), IMAGES[1 + number + 12 * (number % 2)])
    Path("pool/broken.png").touch()
    given("known", out="first.csv")
    return pd.read_csv("first.csv")


def saved(table, name="fixed.csv"):
    (table.to_excel if name.endswith("xlsx") else table.to_csv)(name)
    return name


@pytest.mark.parametrize("table", ["01", ["00", "07"], ["True", "False"], ["NA", "b"]], indirect=True)
@pytest.mark.parametrize("name", ["fixed.csv", "fixed.xlsx"])
def test_pandas_changes_nothing(table, given, name):
    assert given("known", saved(table, name)) == {}
    table.loc[0, "label"] = table.label[1]
    assert given("known", saved(table, name)) == {"0.png": first_guess(1)}


def first_guess(number):
    return pd.read_csv("first.csv", dtype=str, keep_default_na=False).label[number]


def test_a_label_follows_the_picture_and_not_the_name(table, given):
    table.loc[0, "label"] = "b"
    Path("pool").rename("sorted")
    Path("sorted/0.png").rename("sorted/best.png")
    save_image(Path("sorted/0.png"), IMAGES[11])
    shutil.copytree("sorted", "pool", ignore=lambda *_: ["best.png"])
    assert given("known", saved(table), pool="sorted") == {"best.png": "b"}
    assert given("known", saved(table)) == {}


def test_rows_are_confirmed_and_cleared(table, given):
    table["checked"] = ["x", True, False, None, 0, "no", None]
    table.loc[3, "status"] = "labelled"
    assert given("known", saved(table), out="second.csv") == {"0.png": "a", "1.png": "b", "3.png": "b"}
    second = pd.read_csv("second.csv")
    second.loc[1, "label"] = None
    assert given("known", "fixed.csv", saved(second, "later.csv")) == {"0.png": "a", "3.png": "b"}
    Path("typed.csv").write_text("file,label\npool/0.png,\n")
    assert given("known", "fixed.csv", "typed.csv") == {"1.png": "b", "3.png": "b"}


@pytest.mark.parametrize(
    "folders", [("train", "test"), ("train_images", "test_images"), ("images", "test"), ("day1", "day2")]
)
@pytest.mark.parametrize("name", ["train.csv", "labels.csv"])
def test_a_name_alone_never_labels_what_could_be_another_picture(given, folders, name):
    for row in range(4):
        for offset, folder in enumerate(folders):
            save_image(Path(folder, f"{row}.png"), IMAGES[6 * row + offset])
    Path(name).write_text("id,label\n" + "".join(f"{row}.png,{'aabb'[row]}\n" for row in range(4)))
    if name == "train.csv" and "test" in folders[1]:
        assert given(name, pool=folders[1]) == {}
    else:
        with pytest.raises(InputError, match="could be"):
            given(name, pool=folders[1])


def test_nor_does_it_from_a_folder_of_annotations_or_for_a_deleted_picture(given):
    for row in range(3):
        save_image(Path(f"trip1/{row}.png"), IMAGES[row]), save_image(Path(f"trip2/{row}.png"), IMAGES[12 + row])
    Path("meta").mkdir(), Path("meta/t.csv").write_text("file,label\n0.png,a\n1.png,b\n2.png,b\n")
    with pytest.raises(InputError, match="could be"):
        given("meta/t.csv", pool="trip2")
    for gone in ("trip1/2.png", "trip2/0.png", "trip2/1.png"):
        Path(gone).unlink()
    assert given(Path("meta/t.csv").rename("trip1/t.csv"), pool="trip2") == {}


def test_a_released_table_follows_its_folder_but_not_a_namesake(table, given):
    Path("old.csv").write_text("path,label\nC:\\Users\\me\\pool\\0.png,b\n/gone/trip/1.png,a\n")
    assert given("known", "old.csv") == {"0.png": "b"}


def test_one_class_folder_is_called_that(table, given):
    with pytest.raises(InputError, match="only the class a"):
        given("known/a")


@pytest.mark.parametrize("names", [["cat", "dog"], [3, 7], [True, False]])
@pytest.mark.parametrize("nothing", [np.nan, None, pd.NA])
@pytest.mark.parametrize("wrap", [list, pd.Series])
def test_the_estimator_takes_any_missing_value_as_no_label(names, nothing, wrap):
    y = wrap([names[label] if row % 12 == 0 else nothing for row, label in enumerate(LABELS)])
    assert LabelPropagation().fit(IMAGES.reshape(24, -1), y).transduction_.tolist() == [
        names[label] for label in LABELS
    ]


@pytest.mark.parametrize("table", ["01"], indirect=True)
def test_a_binary_label_and_its_runner_up_are_not_one_hot(table, given):
    table = table.dropna(subset="label").astype({"label": int, "runner_up": int})
    assert given("known", saved(table)) == {}
    assert given(saved(table[["path", "label", "runner_up"]])) == {f"{n}.png": str(n % 2) for n in range(6)}
