"""Downloads by name, from a server on this machine."""

import hashlib
import pickle
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from episodes import public
from episodes.cards import Download, all_cards
from episodes.catalog import open_store
from episodes.errors import InputError
from episodes.reading import download
from tests.helpers import pattern_images, save_image

IMAGES = pattern_images(2, each=3, channels=3)[0]
FILE = "mini-imagenet-cache-train.pkl"
CONTENT = pickle.dumps({"image_data": IMAGES, "class_dict": {"n00000001": [0, 1, 2], "n00000002": [3, 4, 5]}})


class Handler(BaseHTTPRequestHandler):
    """The path lists what to do for each request to it in turn. The last is repeated."""

    def do_GET(self):
        requests, plan = self.server.requests, self.path.strip("/").split(",")
        action = plan[min(sum(path == self.path for path, _ in requests), len(plan) - 1)]
        requests.append((self.path, self.headers["Range"]))
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and action != "whole" else 0
        bodies = {
            "page": b"\n<!DOCTYPE html>Quota exceeded",
            "junk": b'{"error": 1}',
            "other": CONTENT.replace(b"n00000002", b"n00000003"),
        }
        body = bodies.get(action, CONTENT[start:])
        self.send_response(int(action) if action.isdigit() else 206 if start else 200)
        self.send_header("Location", "/ok")
        self.send_header("Retry-After", "7")
        if action != "unsized":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:2000] if action in ("cut", "unsized") else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("TPN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.waits = [], []
        monkeypatch.setattr(download, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def offer(server, monkeypatch):
    """Makes `miniimagenet` a tiny data set with these mirrors."""

    def offer(*plans, md5=None, port=server.server_port):
        urls = [f"http://127.0.0.1:{port}/{plan}" for plan in plans]
        facts = {"images": {"train": 6}, "classes": {"train": ["n00000001", "n00000002"]}}
        card = replace(all_cards()["miniimagenet"], downloads=[Download(FILE, urls, md5)], **facts)
        card = replace(card, ilsvrc_lists=[Download("train.csv", urls)])
        monkeypatch.setitem(all_cards(), "miniimagenet", card)
        return card

    return offer


@pytest.mark.parametrize(
    "plans", ["ok", "302", "503,500,ok", "cut,whole", "404 ok", "page ok", "junk ok", "unsized ok", "503 ok"]
)
@pytest.mark.parametrize("md5", [None, hashlib.md5(CONTENT).hexdigest()])
def test_the_file_arrives_whole_and_only_once(server, offer, plans, md5):
    card = offer(*plans.split(), md5=md5)
    assert np.array_equal(open_store("mini-ImageNet").images, IMAGES)
    assert {path.name for path in public.folder_of(card).iterdir()} <= {FILE, ".lock"}
    server.requests.clear()
    open_store("miniimagenet")
    assert not server.requests


def test_a_cut_transfer_goes_on_from_where_it_was(server, offer):
    offer("cut")
    assert np.array_equal(open_store("miniimagenet").images, IMAGES)
    assert [wanted for _, wanted in server.requests] == [
        None,
        *(f"bytes={at}-" for at in range(2000, len(CONTENT), 2000)),
    ]


def test_a_rate_limit_is_waited_out(server, offer):
    offer("429,ok")
    open_store("miniimagenet")
    assert server.waits == [7]


@pytest.mark.parametrize(
    ("plan", "md5", "message"),
    [("page", None, "web page"), ("ok", "0" * 32, "checksum"), ("other", None, "n00000003"), ("429", None, "429")],
)
def test_what_is_not_the_data_is_not_kept(offer, plan, md5, message):
    card = offer(plan, md5=md5)
    with pytest.raises(InputError, match=message):
        open_store("miniimagenet")
    assert not any(path.stat().st_size for path in public.folder_of(card).glob("*.pkl*"))


def test_with_no_network_the_message_says_what_to_bring(offer):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        folder = public.folder_of(offer("ok", port=closed.getsockname()[1]))
        with pytest.raises(InputError) as refusal:
            open_store("miniimagenet")
        assert f"put {FILE} in {folder}" in str(refusal.value)
        (folder / FILE).write_bytes(CONTENT[:-50])
        with pytest.raises(InputError, match="not a whole pickle"):
            open_store("miniimagenet")
        assert (folder / FILE).exists()  # it is the user's
        (folder / FILE).write_bytes(CONTENT)
        assert len(open_store("miniimagenet").labels) == 6


@pytest.mark.parametrize("name", ["miniimagenet", "tieredimagenet"])
def test_a_name_can_be_built_from_ilsvrc(server, offer, monkeypatch, name):
    card = offer("404")
    if name == "tieredimagenet":
        monkeypatch.setitem(all_cards(), name, card := replace(card, name=name, ilsvrc_lists=[]))
    lines = ["filename,label"]
    for row, image in enumerate(IMAGES):
        synset = f"n0000000{row // 3 + 1}"
        save_image(Path(f"ilsvrc/train/{synset}/{synset}_{[9, 10, 100][row % 3]}.JPEG"), image, format="PNG")
        lines.append(f"{synset}{row % 3 + 1:08}.jpg,{synset}")
    Path("ilsvrc/train.csv").write_text("\n".join(lines))
    public.use_ilsvrc(card, Path("ilsvrc"))
    assert np.array_equal(open_store(name).images, IMAGES)
    assert not server.requests
    Path("ilsvrc/train/n00000002/n00000002_9.JPEG").unlink()
    with pytest.raises(InputError, match="whole"):
        public.use_ilsvrc(card, Path("ilsvrc"))
