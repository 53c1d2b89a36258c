"""Frozen encoders on OpenVINO and in half precision, against PyTorch in float32."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import tpn
from tests.helpers import error, pattern_images, save_image
from tpn.encoders import converted, runtime
from tpn.encoders.source import EncoderSource
from tpn.predict import classifier

CPU = torch.device("cpu")
IMAGES, LABELS = pattern_images(3, each=8, size=32, channels=3)


@pytest.fixture(autouse=True)
def fresh_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TPN_CACHE", str(tmp_path / "cache"))


def test_it_gives_pytorchs_vectors_and_is_converted_once_or_when_damaged(local, caplog):
    caplog.set_level("INFO")
    with torch.no_grad():
        expected = tpn.load_encoder(local)(torch.from_numpy(IMAGES).permute(0, 3, 1, 2).float())
    half, full = (runtime.open_runtime(EncoderSource(local), CPU, exact) for exact in (False, True))
    assert isinstance(full.embed, converted.Converted) and sys.modules["openvino_telemetry"] is None
    assert error(full.embed(IMAGES), expected) < 1e-4 and error(half.embed(IMAGES), expected) < 0.05
    assert (half.fingerprint == full.fingerprint) == (half.embed.precision == "f32")
    assert np.array_equal(half.embed(IMAGES[5:6]), half.embed(IMAGES)[5:6]) and caplog.text.count("Converting") == 1
    full.embed.weights.unlink()
    assert error(runtime.open_runtime(EncoderSource(local), CPU, True).embed(IMAGES), expected) < 1e-4


def test_pytorch_runs_what_cannot_be_converted(local, monkeypatch):
    monkeypatch.setattr(torch.export, "export", None)
    assert tpn.Classifier(local).fit(IMAGES[::4], LABELS[::4]).predict(IMAGES).tolist() == LABELS.tolist()


def test_a_close_call_gets_the_label_of_float32(local, monkeypatch):
    fitted = tpn.Classifier(local).fit(IMAGES[:16], LABELS[:16])
    shares = np.linspace(0, 1, 256)[:, None, None, None]
    blends = (shares * IMAGES[0] + (1 - shares) * IMAGES[8]).astype(np.uint8)
    usual = fitted.predict_proba(blends)
    monkeypatch.setattr(classifier, "CLOSE_CALL", np.inf)
    exact = fitted.predict_proba(blends)
    close = abs(exact[:, 0] - 0.5) < 0.05
    assert (
        close.any()
        and np.allclose(usual[close], exact[close], atol=1e-5)
        and (usual.argmax(1) == exact.argmax(1)).all()
    )


def test_two_processes_share_out_the_embedding(run):
    for row, image in enumerate(pattern_images(3, each=150)[0]):
        save_image(Path(f"known/{row // 150}" if row % 150 == 0 else "pool", f"{row}.png"), image)
    Path("pool/broken.png").touch()
    flags = [
        "--encoder",
        str(run),
        "--labelled",
        "known",
        "--unlabelled",
        "pool",
        "--device",
        "cpu",
        "--out",
        "two.csv",
    ]
    Path("start.py").write_text("from tpn.cli.predict import main\nmain()")
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", "start.py", *flags],
        check=True,
    )
    for file in Path("cache/embeddings").glob("*.sqlite"):
        file.unlink()
    tpn.label_images("known", "pool", "one.csv", encoder=run, device="cpu")
    first, second = (
        [line.split(",")[:2] for line in Path(name).read_text().splitlines()] for name in ("one.csv", "two.csv")
    )
    assert first == second and len(first) == 449
