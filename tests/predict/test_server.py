"""The live page's server, asked as the page asks it."""

import errno
import http.client
import io
import json
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from episodes.reading.tables import read_table
from episodes.reading.walk import content_hashes
from tests.helpers import printed, refusal
from tpn.cli import label, predict
from tpn.predict.answers import Answer, answers_table


def call(address, path, body=None, **headers):
    parts = urlsplit(address)
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        connection.request("POST" if body else "GET", parts.path + path, body and json.dumps(body), headers)
        return (response := connection.getresponse()).status, response.read()


def settled(address):
    while "progress" in (state := json.loads(call(address, "state/0/0")[1])) or state["fitted"] < state["version"]:
        time.sleep(0.02)
    return state, json.loads(call(address, "images")[1])


def answer(address, *rows, **more):
    return call(address, "answers", {"answers": [[*row, "", "", ""][:5] for row in rows], **more})


def test_only_its_own_page_is_served(served):
    job, address = served
    parts = urlsplit(address)
    assert parts.hostname == "127.0.0.1" and len(parts.path) > 32
    assert call(address, "", Origin=f"http://{parts.netloc}")[0] == call(address, "", Host="localhost:1")[0] == 200
    for path in "/", "/images", "/thumbnail/0", f"{parts.path[:-2]}/", "/%C3%A9/":
        assert call(f"http://{parts.netloc}{path}", "")[0] == 403
    for headers in {"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Origin": "null"}:
        assert call(address, "answers", {"answers": [[0, "x", "", "", ""]]}, **headers)[0] == 403
    for path in "original/9999", "original/-1", "original/../../answers.csv", "thumbnail/known", "answers.csv":
        assert call(address, path)[0] == 404
    for row in [-1, "x"], [9999, "x"], [0, "a\nb"], [0, 5], [0, "nan"], [0, "x", "other"], [0, "<B>X"]:
        assert answer(address, row)[0] == 400
    assert not job.file.path.exists()
    assert Image.open(io.BytesIO(call(address, "original/0")[1])).size == (28, 28)


def test_a_full_disk_or_an_edit_is_said_and_loses_nothing(served, monkeypatch):
    job, address = served
    assert answer(address, [0, "first"])[0] == 200
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError(errno.ENOSPC, "No space left on device")))
        assert answer(address, [1, "second"]) == (507, b"No space left on device")
    assert [row.label for row in read_table(job.file.path).rows] == ["first"]
    assert "second" not in settled(address)[0]["fit"]["classes"]
    job.file.path.write_bytes(edited := job.file.path.read_bytes().replace(b"first", b"edited"))
    assert answer(address, [1, "second"])[0] == 507 and job.file.path.read_bytes() == edited


def test_a_kill_loses_no_saved_answer_and_a_later_run_agrees(live, run, truth, capsys):
    process, address = live("--labelled", "known")
    _, images = settled(address)
    assert "Another tpn-label" in refusal(label, capsys, "pool")
    pool = {index: images["folder"] + file for index, file in enumerate(images["files"]) if images["copies"][index]}
    (none, skipped, *rest), saved = pool, {}
    answer(address, [none, "", "", "none"], [skipped, "", "", "skipped"], classes={"added": ["later"], "renamed": []})
    with suppress(ConnectionError, http.client.HTTPException):
        for number in range(100_000):
            index = rest[number % 10]
            assert answer(address, [index, truth[pool[index]], "suggested", "", str(number)])[0] == 200
            saved[index] = number
            if number == 15:
                threading.Timer(0.05, process.kill).start()
    process.wait()

    Path(pool[rest[0]]).rename(".away")  # and so not in the collection for a while
    process, address = live()
    state, images = settled(address)
    assert {"later", *truth.values()} == set(state["fit"]["classes"])
    assert answer(address, [images["files"].index(pool[rest[11]].removeprefix(images["folder"])), "later"])[0] == 200
    process.terminate()
    assert process.wait() == 0
    rows = {row.file: row for row in read_table(Path("pool-answers.csv")).rows}
    assert all(int(rows[pool[index]].time) >= number for index, number in saved.items())

    flags = "--encoder", run, "--labelled", "known", "pool-answers.csv"
    offline, _ = printed(predict, capsys, *flags, "--unlabelled", "pool")
    printed(label, capsys, "pool", "--out", "final.csv")
    assert offline["statuses"]["none"] == offline["statuses"]["skipped"] == 1
    assert Path("final.csv").read_bytes() == Path("predictions.csv").read_bytes()


@pytest.mark.parametrize("content", ["path,label\npool/plain2.png,a\n", ""])
def test_a_table_of_the_users_is_not_taken_over(truth, capsys, content):
    Path("pool-answers.csv").write_text(content)
    assert "other columns" in refusal(label, capsys, "pool")
    assert "not a folder" in refusal(label, capsys, "nowhere")


def test_starting_again_takes_a_change_of_case_guesses_and_no_file_from_outside(run, truth, capsys):
    def again(*flags):
        return printed(label, capsys, "pool", "--encoder", run, *flags, "--out", f"{time.monotonic_ns()}.csv")[0]

    def write(*rows):
        hashes = content_hashes(file for file, _ in rows)
        Path("pool-answers.csv").write_bytes(answers_table((file, hashes[file], Answer(name)) for file, name in rows))

    printed(predict, capsys, "--encoder", run, "--labelled", "known", "--unlabelled", "pool")
    write(
        *((str(path.resolve()), "<B>X") for path in Path("known/<b>x").iterdir()), (gone := next(iter(truth)), "gone")
    )
    Path(gone).rename("elsewhere.png")
    assert set(again("--labelled", "known")["classes"]) == set(truth.values()) ^ {"<b>x", "<B>X"}
    write((file := list(truth)[1], truth[file]))
    assert again("--labelled", "predictions.csv")["statuses"] == {"labelled": 1, "ok": len(truth) - 2}
    Path("pool-answers.csv").write_bytes(Path("pool-answers.csv").read_bytes().replace(b'","",', b'","none",', 1))
    assert "either a label" in refusal(label, capsys, "pool", "--out", "last.csv")
