from pathlib import Path

import numpy as np
import pytest

from episodes.catalog import open_store
from episodes.errors import InputError
from tests.helpers import save_image

CLEAN = "filename,label\nimages/a.png,01\nimages/b é.png,1\nimages/c.png,NA\nimages/d.png,\n"


@pytest.fixture(autouse=True)
def images(own_folder):
    for value, name in enumerate(["a", "b é", "c", "d"]):
        save_image(Path(f"data/images/{name}.png"), np.full((4, 4), value, np.uint8))


def labels_of(table, path="data/labels.csv"):
    Path("data/labels.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    store = open_store(path)
    return {
        int(image.max()): [*store.class_names, None][label]
        for image, label in zip(store.images, store.labels, strict=True)
    }


VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "other headers": CLEAN.replace("filename,label", "FILE,Class"),
    "title and blank rows": "My labels, March,\n,\n\n" + CLEAN.replace("\n", "\n,\n"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces and quotes": CLEAN.replace(",", " , ").replace("NA", '"NA"'),
    "more columns": "".join(f"{number},{line},x\n" for number, line in enumerate(CLEAN.splitlines())),
    "unknown headers": CLEAN.replace("filename,label", "this,that"),
    "spaces between": CLEAN.replace(",", " ").replace("d.png ", "d.png -1"),
    "nan for no label": CLEAN.replace("d.png,", "d.png,nan"),
    "no header": CLEAN.split("\n", 1)[1],
    "pasted twice": CLEAN + CLEAN,
    "-1 for no label": CLEAN.replace("d.png,", "d.png,-1"),
    "short row": CLEAN.replace("d.png,", "d.png"),
    "names alone": CLEAN.replace("images/", "").replace(".png", ""),
    "another machine": CLEAN.replace("images/", "C:\\Users\\me\\Images\\").replace(".png", ".PNG"),
    "combining accents": CLEAN.replace("é", "e\u0301"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it(variant):
    assert labels_of(VARIANTS[variant]) == labels_of(VARIANTS[variant], "data") == {0: "01", 1: "1", 2: "NA", 3: None}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.encode("cp1252"), "save it as CSV UTF-8"),
        (CLEAN + "images/a.png,other\n", "Lines 2 and 6 .* disagree"),
        (CLEAN.replace("NA", "cat, tabby"), "Line 4 .* more cells"),
        (CLEAN.replace("NA", '"NA'), "never closed"),
        (CLEAN + ",cat\n", "Line 6 .* no file"),
        (CLEAN.replace("label", "label,class"), "could be in label, class"),
        ("this,that\n1,2\n", "filename,label"),
        ("filename,label\n", "no rows"),
        ("file,label,split\na.png,x,dev\n", "split dev"),
        ("file,label\nnowhere.png,x\n", "nowhere.png"),
    ],
)
def test_an_ambiguous_table_is_explained(table, message):
    with pytest.raises(InputError, match=message):
        labels_of(table)


def test_a_missing_file_is_named_and_never_swapped_for_a_namesake(caplog):
    assert labels_of(CLEAN.replace("images/a.png", "other/a.png")) == {1: "1", 2: "NA", 3: None}
    assert "a.png (No such file" in caplog.text


def test_a_name_that_fits_two_files_is_refused():
    save_image(Path("data/images/a.bmp"), np.ones((4, 4), np.uint8))
    with pytest.raises(InputError, match="could be"):
        labels_of("file,label\na,x\n")
