"""Input that could be read in two ways, or misread in silence."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from episodes.catalog import open_store
from episodes.datasets import save_store
from episodes.errors import InputError
from episodes.reading.decode import decode
from episodes.reading.tables import read_table
from episodes.splits import split_by_class
from tests.helpers import pattern_images, save_image


def write(*files):
    for file, image in zip(files, pattern_images(len(files), each=1)[0], strict=True):
        save_image(Path("data", file), image)


def table(text):
    Path("data").mkdir(exist_ok=True)
    Path("data/t.csv").write_text(text, "utf-8")
    return Path("data/t.csv")


@pytest.mark.parametrize("rows", [3, 20_000])
def test_a_quote_that_is_never_closed(rows):
    with pytest.raises(InputError, match=r"After line 2 .* never closed"):
        read_table(table('file,label,notes\n1.png,a,\n2.png,a,"odd\n' + "3.png,b,\n" * rows))


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_note_may_have_several_lines(end):
    assert len(read_table(table(f'file,label,notes\n1.png,a,\n2.png,a,"one\ntwo"{end}')).rows) == 2


def test_labels_that_differ_in_case():
    write("1.png", "2.png")
    assert open_store(str(table("file,label\n1.png,A\n2.png,a"))).class_names == ["A", "a"]
    with pytest.raises(InputError, match="Cat, cat differ only in case"):
        open_store(str(table("file,label\n1.png,Cat\n2.png,cat")))


@pytest.mark.parametrize("files", ["train/1.png test/1.png", "train/a/1.png train/b/1.png dev/a/1.png"])
def test_folders_that_look_like_splits(files):
    write(*files.split())
    with pytest.raises(InputError, match=r"looks like a split|no labels"):
        open_store("data")


def test_a_blank_split_is_training():
    write(*(f"{row}.png" for row in range(4)))
    store = open_store(str(table("file,label,split\n0.png,a,train\n1.png,a,\n2.png,b,val\n3.png,c,test")))
    assert [list(pool.classes) for pool in split_by_class(store).values()] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(("dtype", "white"), [("i4", 255), ("u2", 4095), ("f4", 4095), ("f4", 1), ("u2", 65535)])
def test_deep_images_keep_their_levels(dtype, white):
    levels = np.arange(256).reshape(16, 16)
    image = Image.fromarray((levels * (white / 255) + 0.5 * (white > 1)).astype(dtype))
    assert list(decode(image, 16, 1, {})) == list(range(256))


def test_numbered_splits_must_say_whether_they_share_classes():
    pairs = torch.utils.data.TensorDataset(torch.rand(4, 1, 8, 8), torch.arange(4) % 2)
    with pytest.raises(InputError, match="shared_labels"):
        save_store({"train": pairs, "test": pairs}, "store")
