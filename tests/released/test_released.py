"""What version 0.1.0 stored opens with the same results. `make.py` made the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import tpn
from episodes.catalog import open_store
from episodes.reading.tables import read_table
from tests.helpers import error, printed
from tpn.cli import flat, train
from tpn.flat.trained import load_classifier


@pytest.fixture
def expected(monkeypatch, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("files.zip"))
    monkeypatch.setenv("TPN_CACHE", str(tmp_path / "cache"))
    return json.loads(Path("expected.json").read_text())


def test_a_store(expected):
    assert open_store("store").fingerprint == expected["fingerprint"]


@pytest.mark.parametrize("name", ["small", "photos", "wct", "sgd"])
def test_a_model_gives_the_vectors_of_its_cache_and_its_table_is_read(expected, name, caplog):
    caplog.set_level("INFO")
    assert [row.label for row in read_table(Path(f"{name}.csv")).rows] == expected[name]["labels"]
    assert len(tpn.label_images(["known", f"{name}.csv"], "pool", encoder=name).rows) == len(expected[name]["labels"])
    assert "Embedding" not in caplog.text
    released = tpn.embed(["known", "pool"], name)
    shutil.rmtree("cache")
    assert error(tpn.embed(["known", "pool"], name), released) < 1e-4 and "Embedding 30 new" in caplog.text


@pytest.mark.parametrize("name", ["small", "photos"])
def test_a_few_shot_model_scores_as_before(expected, name):
    assert tpn.evaluate(name, "store", episodes=40).accuracy == pytest.approx(expected[name]["accuracy"], abs=0.4)


@pytest.mark.parametrize("name", ["wct", "sgd"])
def test_a_flat_model_gives_the_same_logits_and_is_a_classifier(expected, name):
    images, (model, class_names) = np.array(open_store("store").images[:3]), load_classifier(name)
    pixels = torch.from_numpy(images).permute(0, 3, 1, 2) / 255
    assert error(model(pixels), expected[name]["logits"]) < 1e-4
    classifier, logits = tpn.load(name), torch.stack([network(pixels) for network in model.networks]).mean(0)
    assert (
        error(classifier.predict_proba(images), logits.softmax(1)) < 1e-4 and list(classifier.classes_) == class_names
    )


@pytest.mark.parametrize(("name", "command"), [("small", train), ("wct", flat), ("sgd", flat)])
def test_a_checkpoint_goes_on_as_it_would_have(expected, name, command, capsys):
    printed(command, capsys, "--out", name, "--resume", "--data", "store", "--device", "cpu")
    losses = [json.loads(line)["loss"] for line in Path(name, "metrics.jsonl").read_text().splitlines()]
    assert error(losses, [row["loss"] for row in expected[name]["log"]]) < 2e-3


def test_a_table(expected):
    lines = Path("small.csv").read_text().splitlines()
    path, _, *rest = lines[1].split(",")
    Path("fixed.csv").write_text("\n".join([lines[0], ",".join([path, "new", *rest]), *lines[2:]]))
    rows = tpn.label_images(["known", "fixed.csv"], "pool", encoder="small").rows
    assert [(Path(row.path).name, row.label) for row in rows if row.status == "labelled"] == [("1.png", "new")]


def test_a_comparison_keeps_the_recipes_that_it_began_with(expected, capsys):
    shutil.copytree("wct", "both/wct/seed-0")
    flags = ["--data", "store", "--device", "cpu", "--out", "both", "--resume", "--seeds", 2, "--compare"]
    result, notes = printed(flat, capsys, *flags, "wct,dcc")
    assert "Left out dcc" in notes and len(result["variants"]["wct"]["errors"]) == 2
    assert printed(flat, capsys, "--config", "grey", "--data", "store", "--out", "both/wct/seed-0", "--resume")[0][
        "finished"
    ]
    assert "diversity: 0" in Path("both/wct/seed-1/config.yaml").read_text()
