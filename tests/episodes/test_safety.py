"""Preparing data never leaves half a store, touches the user's files, or does what a file tells it to."""

import os
import pickle
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.reading.pickles import load_pickle
from tests.helpers import Trap, pattern_images, save_image

IMAGES, LABELS = pattern_images(3, each=10)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("TPN_CACHE", str(tmp_path / "cache"))
    for row, image in enumerate(IMAGES):
        save_image(Path(f"data/{LABELS[row]}/{row:02}.png"), image)

    def state():
        return {path: path.stat().st_ctime_ns for path in [Path("data"), *Path("data").rglob("*")]}

    before = state()
    yield "data"
    assert state() == before


def prepare(setup=""):
    code = f"import os, time, numpy\n{setup}\nfrom tpn.cli.data import main\nmain(['prepare', 'data'])"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def folders_in_cache():
    return [path for path in Path("cache/stores").glob("*/*") if path.is_dir()]


@pytest.mark.parametrize("moment", ["numpy.savez", "os.fsync"])
def test_a_killed_preparation_is_done_again(data, moment):
    process = prepare(f"{moment} = lambda *_, **__: os._exit(9)")
    process.communicate()
    assert process.returncode == 9
    assert np.array_equal(open_store(data).images, IMAGES)
    assert len(folders_in_cache()) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on a file's size to stand in for a full disk")
def test_a_write_that_fails_leaves_nothing(data):
    process = prepare("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))")
    message = process.communicate()[1].splitlines()[-1]
    assert (process.returncode, folders_in_cache()) == (2, [])
    assert message.startswith("tpn-data: File too large")


def test_too_little_room_is_refused_before_decoding(data, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    with pytest.raises(InputError, match="TPN_CACHE"):
        open_store(data)


def test_two_at_once_build_one_store(data):
    processes = [prepare("os.fsync = lambda _: time.sleep(0.1)") for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert sum("Reading" in notes for _, notes in outputs) == len(folders_in_cache()) == 1
    assert np.array_equal(open_store(data).images, IMAGES)


@pytest.mark.parametrize("value", [Trap(), np.array([Trap()]), np.array([1, None]), np.zeros(1, "i4,O")])
def test_a_pickle_that_names_code_is_refused(value):
    Path("bad.pkl").write_bytes(pickle.dumps({"image_data": value}))
    with pytest.raises(InputError, match="plain data"):
        load_pickle("bad.pkl")
    assert not Path("sprung").exists()


@pytest.mark.parametrize("protocol", range(6))
def test_plain_pickles_load(protocol):
    value = {
        "a": IMAGES,
        "b": [np.int32(7), np.float64(0.5), b"\xff", {1, 2}],
        "c": np.asfortranarray(IMAGES),
        "d": np.array(["é"]),
    }
    Path("good.pkl").write_bytes(pickle.dumps(value, protocol))
    np.testing.assert_equal(load_pickle("good.pkl"), value)


@pytest.mark.parametrize("trick", ["zip", "parent", "absolute", "link"])
def test_an_archive_cannot_write_outside_its_folder(data, tmp_path, trick):
    name = "../" * 5 + "escaped"
    if trick == "zip":
        with zipfile.ZipFile("bad.zip", "w") as archive:
            archive.writestr(name, "")
    else:
        with tarfile.open("bad.tar", "w") as archive:
            if trick == "link":
                link = tarfile.TarInfo("door")
                link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
                archive.addfile(link)
            archive.addfile(
                tarfile.TarInfo({"parent": name, "absolute": f"{tmp_path}/escaped", "link": "door/escaped"}[trick])
            )
    with pytest.raises(InputError, match=r"outside|absolute"):
        open_store("bad.zip" if trick == "zip" else "bad.tar")
    assert not list(tmp_path.rglob("escaped")) and not folders_in_cache()


def test_an_enormous_image_is_refused_by_name_from_its_header(caplog):
    save_image(Path("photos/a/fine.png"), IMAGES[0])
    jpeg, png = (
        bytearray(Path(save_image(Path(f"photos/a/huge.{kind}"), IMAGES[0])).read_bytes()) for kind in ("jpg", "png")
    )
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 30000, 30000)
    struct.pack_into(">II", png, 16, 30000, 30000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    Path("photos/a/huge.jpg").write_bytes(jpeg)
    Path("photos/a/huge.png").write_bytes(png)
    store = open_store("photos")
    assert [(os.path.basename(line.split(" (")[0]), "limit" in line) for line in store.skipped] == [
        ("huge.jpg", True),
        ("huge.png", True),
    ]
    assert "huge.jpg" in caplog.text
