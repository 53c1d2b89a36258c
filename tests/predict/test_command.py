import codecs
import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from episodes.catalog import open_store
from episodes.reading.tables import read_table
from tests.helpers import pattern_images, printed, refusal, save_arrays, save_image
from tpn.cli import flat, predict
from tpn.encoders import runtime
from tpn.encoders.source import EncoderSource
from tpn.predict.collection import gather
from tpn.predict.label import label_images


@pytest.fixture
def flags(run, truth):
    return ["--run", run, "--unlabelled", "pool", "--labelled", "known"]


def labels(table="predictions.csv"):
    return {row.file: row.label for row in read_table(Path(table)).rows}


def gathered(labelled, unlabelled):
    return [{file: answer.label for file, answer in each.items()} for each in gather(labelled, unlabelled).sources]


def cells():
    with open("predictions.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def state(*folders):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for top in folders for path in Path(top).rglob("*.png")}


def test_a_folder_is_labelled_and_names_stay_text(flags, truth, capsys, device):
    before = state("known", "pool")
    result, _ = printed(predict, capsys, *flags, "--device", device)
    assert labels() == truth and len(cells()) == result["images"] == len(truth)
    assert not any(cell.startswith(tuple("=+-@")) for row in cells() for cell in row.values())
    assert {"'=1+1", "''-é, \"q\""} < {row["label"] for row in cells()}
    assert all(0.5 < float(row["confidence"]) <= 1 and row["label"] != row["runner_up"] for row in cells())
    assert "<b>x" not in Path("predictions.html").read_text("utf-8")
    assert state("known", "pool") == before
    assert len(set(result["suggested"]) & set(truth)) == 20


def test_a_flat_run_is_an_encoder_too(truth, capsys):
    trained, _ = printed(flat, capsys, "--data", save_arrays("other.npz", 4), "--labels", 8, "--steps", 5)
    done = label_images("known", "pool", encoder=trained["run"])
    assert sum(truth[row.path] == row.label for row in done.rows) >= len(truth) - 2
    assert not Path("predictions.csv").exists()


def test_copies_examples_and_broken_files_each_get_a_row(flags, truth, capsys):
    first = next(iter(truth))
    shutil.copy(first, "pool/copy.png"), shutil.copy("known/01/42.png", "pool/example.png")
    Path("pool/cut.png").write_bytes(Path(first).read_bytes()[:60])
    Path("pool/empty.jpg").touch()
    _, notes = printed(predict, capsys, *flags)
    rows = {Path(row.pop("path")).name: row for row in cells()}
    assert len(cells()) == len(truth) + 4 and "Could not read 2 files" in notes
    assert rows["copy.png"] == rows[Path(first).name]
    assert (rows["example.png"]["label"], rows["example.png"]["status"]) == ("01", "labelled")
    assert (rows["cut.png"]["label"], rows["cut.png"]["status"], rows["empty.jpg"]["status"]) == (
        "",
        *["unreadable"] * 2,
    )


@pytest.mark.parametrize(("move", "known", "pool"), [("known", "pool/known", "pool"), ("pool", "known", "known/pool")])
def test_either_folder_may_be_inside_the_other(run, truth, capsys, move, known, pool):
    shutil.move(move, known if move == "known" else pool)
    result, _ = printed(predict, capsys, "--run", run, "--labelled", known, "--unlabelled", pool)
    assert set(result["classes"]) == set(truth.values())
    assert result["statuses"] == {"ok": len(truth)} | ({"labelled": 8} if move == "known" else {})


def test_a_later_table_corrects_an_earlier_source(flags, truth, capsys):
    first = next(iter(truth))
    Path("more.csv").write_text(f'File;Class\n"{first}";new\nknown/01/42.png;\'=1+1\ngone.png;new\n', "utf-8-sig")
    shutil.copy("known/01/42.png", "pool/example.png")
    _, notes = printed(predict, capsys, *flags, "--labelled", "more.csv")
    assert (labels()[first], labels()[str(Path("pool/example.png").resolve())]) == ("new", "=1+1")
    assert "gone.png (line 4 of more.csv)" in notes and "later of two labels" in notes


def test_only_the_changed_rows_of_a_table_of_predictions_correct_the_examples(flags, run, truth, capsys):
    printed(predict, capsys, *flags)
    assert Path("predictions.csv").read_bytes().startswith(codecs.BOM_UTF8)
    rows = cells()
    rows[0]["label"] = "new"
    with open("edited.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    assert gathered(["known", "edited.csv"], ["pool"])[1] == {rows[0]["path"]: "new"}
    alone, _ = printed(predict, capsys, "--run", run, "--labelled", "edited.csv", "--unlabelled", "pool")
    assert alone["statuses"]["labelled"] == 1 and labels() == truth | {rows[0]["path"]: "new"}
    assert (open_store("edited.csv").labels >= 0).sum() == 1


def test_the_model_is_loaded_only_for_a_new_image_and_its_versions_never_mix(flags, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("TPN_CACHE", str(tmp_path / "cache"))
    Path("pool/empty.jpg").touch()
    printed(predict, capsys, *flags)
    monkeypatch.setattr(EncoderSource, "encoder", None)
    assert "Embedding" not in printed(predict, capsys, *flags)[1]
    monkeypatch.setattr(EncoderSource, "encoder", property(lambda source: source.file.encoder()))
    monkeypatch.setattr(EncoderSource, "fingerprint", "newer")
    save_image(Path("pool/new.png"), pattern_images(1)[0][0])
    assert "the cache has 0" in printed(predict, capsys, *flags)[1]


def test_a_table_never_labels_another_file_of_the_same_name(truth):
    pool = Path("pool").resolve()
    for copy in ("pool/1.png", "pool/2.png", "downloads/old/1.png"):
        save_image(Path(copy), pattern_images(1)[0][0])
    Path("downloads/t.csv").write_text(f"path,label\n1.png,01\n{pool}/trip/2.png,01\n", "utf-8")
    assert gathered(["known", "downloads/t.csv"], ["pool"])[1] == {str(pool / "1.png"): "01"}


def test_class_folders_may_be_given_one_by_one(truth):
    assert [set(labels.values()) for labels in gathered(["known/01", "known/<b>x"], ["pool"])] == [
        {"01"},
        {"<b>x"},
    ]


def test_neither_a_linked_pool_nor_a_classs_subfolder_is_a_class(truth):
    Path("known/todo").symlink_to(Path("pool").resolve())
    for year in ("2023", "2024"):
        save_image(Path("more/01", year, "1.png"), pattern_images(1)[0][0])
    names = {name for labels in gathered(["known", "more"], ["known/todo"]) for name in labels.values()}
    assert names == set(truth.values())


def test_only_what_changed_is_embedded_again_even_after_an_interruption(flags, truth, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("TPN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(runtime, "batch_size", lambda *_: 10)
    send, calls = runtime.send, iter(range(2, -99, -1))
    monkeypatch.setattr(runtime, "send", lambda *arguments: send(*arguments) if next(calls) else sys.exit(130))
    with pytest.raises(SystemExit):
        printed(predict, capsys, *flags)
    assert "Embedding 18 new images; the cache has 20" in printed(predict, capsys, *flags)[1]
    changed, moved = list(truth)[:2]
    save_image(Path(changed), pattern_images(4, each=15, seed=7)[0][-1])
    Path(moved).rename("pool/moved.png")
    assert "Embedding 1 new" in printed(predict, capsys, *flags)[1]
    assert labels()[changed] == "01"


def test_an_edited_table_is_never_overwritten(flags, capsys):
    printed(predict, capsys, *flags), printed(predict, capsys, *flags)
    assert "among --labelled" in refusal(predict, capsys, *flags, "predictions.csv")
    edited = Path("predictions.csv").read_bytes().replace(b'"01"', b'"02"', 1)
    Path("predictions.csv").write_bytes(edited)
    assert "your edits" in refusal(predict, capsys, *flags)
    assert Path("predictions.csv").read_bytes() == edited
    Path("mine.html").write_text("<p>mine")
    assert "mine.html" in refusal(predict, capsys, *flags, "--out", "mine.csv")


def test_bad_input(run, truth, capsys):
    def cause(labelled, unlabelled="pool", *more):
        return refusal(predict, capsys, "--run", run, "--labelled", labelled, "--unlabelled", unlabelled, *more)

    Path("empty").mkdir()
    shutil.copytree("known/01", "one/01")
    Path("lost.csv").write_text("path,label\nknown/01/42.png,a\ngone.png,b\n")
    assert "only the class 01" in cause("one")
    assert "no folders of images" in cause("empty")
    assert "not a folder with images" in cause("known", "empty")
    assert "nothing at" in cause("nowhere")
    assert "gone.png (line 3 of lost.csv) of the class b" in cause("lost.csv")
    assert ".csv" in cause("known", "pool", "--out", "labels.xlsx")
    assert "without --encoder" in cause("known", "pool", "--encoder", "resnet18")
    assert "--unlabelled" in refusal(predict, capsys, "--labelled", "known")
    save_image(Path("one/02/broken.png"), pattern_images(1)[0][0])
    Path("one/02/broken.png").write_text("not an image")
    assert "No example of 02" in cause("one")
    shutil.copy("one/01/42.png", "one/02")
    assert "the same image, labelled 01 and 02" in cause("one")
    assert not Path("predictions.csv").exists()


def test_no_network_for_the_model_is_one_sentence(truth, tmp_path):
    arguments = ["--labelled", "known", "--unlabelled", "pool"]
    done = subprocess.run(
        [sys.executable, "-c", "from tpn.cli.predict import main; main()", *arguments],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "connect to the internet" in done.stderr
