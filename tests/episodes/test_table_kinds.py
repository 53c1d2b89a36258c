"""Tables as well-known tools write them."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.reading.labels import class_names
from tests.helpers import save_image

LABELS = ["cat", "cat", "dog", "owl", "dog", "cat"]
ROWS = list(enumerate(LABELS))
NUMBER = {"cat": 0, "dog": 1, "owl": 2}


@pytest.fixture(autouse=True)
def images(own_folder):
    for number in range(6):
        save_image(Path(f"data/pics/{number:03}.png"), np.full((4, 4), number, np.uint8))


def labels_of(path, **options):
    store = open_store(path, **options)
    return [[*store.class_names, None][store.labels[row]] for row in np.argsort(store.images.max((1, 2, 3)))]


def text(header, row):
    return "\n".join([header, *(row(number, label) for number, label in ROWS)])


def task(number, *labels):
    answer = {"result": [{"value": {"choices": labels}, "from_name": "kind", "type": "choices"}], "ground_truth": False}
    guess = {"result": [{"value": {"choices": ["wrong"]}}]}
    data = {"image": f"/data/upload/3/0a1b2c3d-{number:03}.png"}
    return {"id": 5 - number, "annotations": [answer], "predictions": [guess], "data": data}


FRAME = pd.DataFrame({"file": [f"{number:03}.png" for number in range(6)], "label": LABELS})
TABLES = {
    "ids.csv": text("id,target", lambda n, c: f"{n},{c}"),
    "pandas.csv": text(",photo,species", lambda n, c: f"{5 - n},{n}.0,{c}"),
    "one-hot.csv": text(
        "image,cat,dog,owl, Unlabeled", lambda n, c: f"{n:03}," + ",".join(f"{c == k:.1f}" for k in [*NUMBER, ""])
    ),
    "both.csv": text("file,class_id,class_name", lambda n, c: f"{n:03}.png,{NUMBER[c]},{c}"),
    "measured.csv": text("specimen,weight,site,kind", lambda n, c: f"{n:03}.png,{n}.5,here,{c}"),
    "flags.csv": text("file,class_label,blurred,cropped", lambda n, c: f"{n:03}.png,{c},{n == 1},{n == 2}"),
    "label-first.txt": text("", lambda n, c: f"{c} pics/{n:03}.png"),
    "urls.tsv": text("url\tlabel", lambda n, c: f"https://example.org/pics/{n:03}.png?v=1\t{c}"),
    "lines.jsonl": text("", lambda n, c: json.dumps({"meta": {"label": c}, "file_name": f"pics/{n:03}.png"})),
    **{f"{way}.json": FRAME.to_json(orient=way) for way in ("columns", "split", "records")},
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "stylegan.json": json.dumps({"labels": FRAME.to_numpy().tolist()}),
    "pairs.json": json.dumps({f"{n:03}.png": c for n, c in ROWS}),
    "by-class.json": json.dumps({name: [f"{n:03}.png" for n, c in ROWS if c == name] for name in NUMBER}),
    "fiftyone.json": json.dumps({"classes": list(NUMBER), "labels": {f"{n:03}": NUMBER[c] for n, c in ROWS}}),
    "label-studio.json": json.dumps([task(n, c) for n, c in ROWS]),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_read_by_its_cells(name):
    Path("data", name).write_text(TABLES[name], "utf-8")
    assert labels_of(f"data/{name}") == labels_of("data") == LABELS


@pytest.mark.parametrize("write", ["to_excel", "to_parquet"])
def test_binary_tables(write):
    path = "data/t.xlsx" if write == "to_excel" else "data/t.parquet"
    getattr(pd.DataFrame({"id": range(6), "label": [0, 0, 1, None, 1, 0]}), write)(path)
    assert labels_of(path) == labels_of("data") == ["0", "0", "1", None, "1", "0"]


def test_a_workbook_with_a_title_merged_cells_and_notes():
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet()
    for row in [["Survey"], [], ["Photo", "Animal"], *([f"{n:03}.png", c] for n, c in ROWS)]:
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    book.save("data/t.xlsx")
    assert labels_of("data") == LABELS
    book.copy_worksheet(sheet)
    book.save("data/t.xlsx")
    with pytest.raises(InputError, match="Several sheets"):
        labels_of("data")


@pytest.mark.parametrize(
    "names", [("target", "clutter", "tank"), ("label", "cap", "lid"), ("+", "-", "1"), ("whole", "split", "crushed")]
)
def test_one_hot_classes_may_have_any_names(names):
    Path("data/t.csv").write_text(
        text(",".join(["file", *names]), lambda n, c: f"{n}," + ",".join(f"{c == k:d}" for k in NUMBER))
    )
    assert labels_of("data") == [names[NUMBER[label]] for label in LABELS]


def test_with_one_example_a_class_the_labels_are_no_identifiers():
    Path("data/t.csv").write_text(text("file,species,photographer", lambda n, c: f"{n},{'abcdef'[n]},{c}"))
    with pytest.raises(InputError, match="species, photographer"):
        labels_of("data")


def test_a_label_column_in_doubt_is_chosen():
    Path("data/t.csv").write_text(text("image_id,dx,sex", lambda n, c: f"{n},{c},{'fm'[n % 2]}"))
    with pytest.raises(InputError, match="could be in dx, sex; choose one with `label_column`"):
        labels_of("data")
    assert labels_of("data", label_column="dx") == LABELS
    assert labels_of("data", label_column="SEX") == list("fmfmfm")
    with pytest.raises(InputError, match="no column age"):
        labels_of("data/t.csv", label_column="age")


@pytest.mark.parametrize(
    ("name", "content"), [("t.csv", "file,a,b\n000.png,1,0\n001.png,1,1"), ("t.json", json.dumps([task(0, "a", "b")]))]
)
def test_several_labels_for_an_image_are_refused(name, content):
    Path("data", name).write_text(content)
    with pytest.raises(InputError, match=r"several labels \(a, b\)"):
        labels_of(f"data/{name}")


def test_hugging_face_parquet_with_other_names():
    def png(number):
        Image.fromarray(np.full((4, 4), number, np.uint8)).save(content := io.BytesIO(), "PNG")
        return {"bytes": content.getvalue(), "path": None}

    features = {"fine_label": {"names": list(NUMBER)}, "coarse_label": {"names": ["animal"]}}
    for split, rows in (("train", ROWS[:4]), ("test", ROWS[4:])):
        columns = {
            "img": [png(n) for n, _ in rows],
            "coarse_label": [0] * len(rows),
            "fine_label": [NUMBER[c] for _, c in rows],
        }
        Path("hub/default", split).mkdir(parents=True)
        about = {"huggingface": json.dumps({"info": {"features": features}})}
        pq.write_table(pa.table(columns, metadata=about), f"hub/default/{split}/0000.parquet")
    assert labels_of("hub") == LABELS and sorted(open_store("hub").splits) == [0, 0, 0, 0, 2, 2]
    assert labels_of("hub", label_column="coarse_label") == ["animal"] * 6
    assert labels_of("hub/default/train/0000.parquet") == LABELS[:4]


def test_rewritten_labels_mean_the_classes_that_they_were():
    assert class_names(["1.0", "2", "TRUE", "3.0", "nan"], {"1", "02", "True"}) == {
        "1.0": "1", "2": "02", "TRUE": "True", "3.0": "3.0", "nan": "",
    }  # fmt: skip
    assert class_names(["1", "01", "1.0", "1.5"]) == {"1": "1", "01": "01", "1.0": "1", "1.5": "1.5"}
    with pytest.raises(InputError, match="could be the class 01 or 1"):
        class_names(["1.0"], {"1", "01"})
