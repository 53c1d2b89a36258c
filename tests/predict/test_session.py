"""Starting from nothing or from names, answering in a session or a table, and finishing."""

import csv
import json
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from PIL import Image

import tpn
from episodes.errors import InputError
from tests.helpers import printed, refusal
from tpn.cli import label, predict
from tpn.encoders.text import Clip
from tpn.predict.predictions import Prediction
from tpn.predict.sorting import sort_images


def table(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def test_a_session_goes_from_nothing_to_an_estimate(run, truth):
    session = tpn.Session("pool", encoder=run)
    assert {row.status for row in session.predictions.rows} == {"unlabelled"} and not session.to_audit
    first = session.suggested[:8]
    assert session.answer({path: truth[path] for path in first}) == len(truth) - 8
    assert {row.path: row.label for row in session.predictions.rows} == truth
    session.answer({path: truth[path] for path in session.to_audit[:12]}, audit=True)
    assert (session.estimate.accuracy, session.estimate.checked) == (1, 12) and session.estimate.low < 1
    session.answer({first[0]: None})
    assert next(row for row in session.predictions.rows if row.path == first[0]).status != "labelled"
    with pytest.raises(InputError, match="not a readable image"):
        session.answer({"elsewhere.png": "01"})


def test_the_table_alone_goes_from_nothing_to_an_estimate(run, truth, capsys):
    flags = "--run", run, "--unlabelled", "pool"
    first, _ = printed(predict, capsys, *flags)
    assert first["statuses"] == {"unlabelled": len(truth)} and first["changed"] is None
    rows = table("predictions.csv")
    rows["label"] = [
        f"class {list(truth.values()).index(truth[path])}" * (path in first["suggested"][:8]) for path in rows.path
    ]
    rows.to_csv("first.csv", index=False)
    second, _ = printed(predict, capsys, *flags, "--labelled", "first.csv")
    assert second["statuses"]["labelled"] == 8 and len(second["classes"]) == 4
    rows = table("predictions.csv")
    rows.assign(checked=rows.tpn_asked.map({"audit": "x", "suggested": "x"})).to_csv("second.csv", index=False)
    assert printed(predict, capsys, *flags, "--labelled", "first.csv", "second.csv")[0]["changed"] == 0


def test_an_audit_in_a_spreadsheet_and_the_count_of_changes(run, truth, capsys):
    flags = "--run", run, "--unlabelled", "pool", "--labelled", "known"
    printed(predict, capsys, *flags)
    rows = table("predictions.csv")
    rows.assign(checked=rows.tpn_asked.map({"audit": "x", "suggested": "x"})).to_csv("checked.csv", index=False)
    result, _ = printed(predict, capsys, *flags, "checked.csv", "--out", "audited.csv")
    assert result["estimate"] == {"accuracy": 1, "low": 1, "high": 1, "checked": len(truth), "more": 0}
    Path("known/01").rename("known/02")
    assert printed(predict, capsys, *flags)[0]["changed"] == list(truth.values()).count("01")


def test_names_alone_label_plain_colours(capsys):
    pytest.importorskip("open_clip")
    try:
        Clip().embed_names(["cat"])
    except InputError:
        pytest.skip("no Hugging Face Hub")
    for name in "red", "blue":
        Path("empty", name).mkdir(parents=True), Path("colours").mkdir(exist_ok=True)
        for shade in range(150, 250, 20):
            Image.new("RGB", (40, 40), (shade, 0, 0) if name == "red" else (0, 0, shade)).save(
                f"colours/{name}{shade}.png"
            )
    done = tpn.label_images("empty", "colours", encoder="resnet18.a1_in1k", size=32)
    assert all(Path(row.path).name.startswith(row.label) for row in done.rows) and "name" in done.advice[-1]


def test_without_the_extra_names_are_refused_and_an_empty_folder_is_left_out(run, truth, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "open_clip", None)
    flags = "--run", run, "--unlabelled", "pool"
    assert "extra text" in refusal(predict, capsys, *flags, "--classes", "cat", "dog")
    Path("known/later").mkdir()
    result, notes = printed(predict, capsys, *flags, "--labelled", "known")
    assert "later" not in result["classes"] and "Left out the empty later" in notes


@pytest.mark.parametrize(("command", "images"), [(predict, ["--unlabelled", "pool"]), (label, ["pool"])])
def test_finishing(run, truth, capsys, command, images):
    flags = *images, "--encoder", run, "--labelled", "known"
    before = {path: Path(path).read_bytes() for path in truth}
    more = (
        "--sort",
        "sorted",
        "--metadata",
        "pool/metadata.csv",
        "--label_studio",
        "tasks.json",
        "--save",
        "m.safetensors",
    )
    printed(command, capsys, *flags, *more, "--out", "final.csv")
    assert before == {path: Path(path).read_bytes() for path in truth} and len(table("final.csv")) == len(truth)
    folders = {}
    for path in Path("sorted").rglob("*.png"):
        folders.setdefault(path.parent.name, set()).add(
            next(truth[p] for p in before if before[p] == path.read_bytes())
        )
    assert sorted(map(len, folders.values())) == [1] * 4 and len(list(Path("sorted").rglob("*.png"))) == len(truth)
    with open("pool/metadata.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {str(Path("pool", row["file_name"]).resolve()) for row in rows} == set(truth)
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    tasks = json.loads(Path("tasks.json").read_bytes())
    files = [
        str(Path(unquote(task["data"]["image"].removeprefix("/data/local-files/?d="))).resolve()) for task in tasks
    ]
    assert [task["predictions"][0]["result"][0]["value"]["choices"] for task in tasks] == [
        [truth[file]] for file in files
    ]
    assert list(tpn.load("m.safetensors").predict(list(truth))) == list(truth.values())
    for flag, path in zip(more[::2], more[1::2], strict=True):
        assert "not overwritten" in refusal(command, capsys, *flags, flag, path)
    assert "outside" in refusal(command, capsys, *flags, "--sort", "pool/sorted")
    assert "beside or above" in refusal(command, capsys, *flags, "--metadata", "elsewhere/metadata.csv")


@pytest.mark.parametrize("link", [False, True])
def test_sorted_names_stay_inside_and_never_collide(link):
    labels = ["../x", "/x", ".._x", "..", "a/b", "a_b", "A", "a", "_doubtful", "con", "é" * 150, "é" * 151]
    rows = []
    for number, name in enumerate(labels * 3):
        (path := Path(f"from/{number}/{['a', 'A', 'a-2'][number // len(labels)]}.png").resolve()).parent.mkdir(
            parents=True
        )
        path.write_text(name, "utf-8")
        rows.append(Prediction(str(path), name, 0.5 if number == 0 else 0.9, "", "ok"))
    sort_images(rows, Path("out/sorted").resolve(), link)
    files = list(Path("out").rglob("*.png"))
    assert len({str(file).lower() for file in files}) == len(rows) and all(file.is_symlink() == link for file in files)
    assert {file.relative_to("out/sorted").parts[0] for file in files if len(file.parts) > 4} == {"_doubtful"}
    assert len({(file.parent.name.lower(), file.read_text("utf-8")) for file in files}) == len(labels)
    assert len({file.parent.name.lower() for file in files}) == len(labels)
    assert (Path("out/sorted/a_b/a.png")).read_text("utf-8") == "a_b"
    shutil.rmtree("from/5")
    if not link:
        with pytest.raises(FileNotFoundError):
            sort_images(rows, Path("out/again").resolve(), link)
        assert [path.name for path in Path("out").iterdir()] == ["sorted"]
