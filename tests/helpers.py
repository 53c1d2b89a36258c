"""Small data sets, and the checks that the tests share."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file


def pattern_images(classes, each=12, size=28, channels=1, seed=0):
    """Each class is a coarse random pattern, and each image that pattern with noise."""
    rng = np.random.default_rng(seed)
    patterns = rng.uniform(40, 215, (classes, size // 4, size // 4, channels)).repeat(4, 1).repeat(4, 2)
    labels = np.arange(classes).repeat(each)
    return (patterns[labels] + rng.uniform(-40, 40, patterns[labels].shape)).astype(np.uint8), labels


def save_arrays(path, classes, prefix="class", **options):
    images, labels = pattern_images(classes, **options)
    np.savez(path, images=images, labels=labels, class_names=[f"{prefix} no. {label}" for label in range(classes)])
    return str(path)


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(np.squeeze(pixels))).save(path, **options)
    return str(path)


def error(actual, expected):
    """The largest error, against the largest value."""
    actual, expected = (torch.as_tensor(values).detach().double().cpu() for values in (actual, expected))
    assert actual.shape == expected.shape
    return float((actual - expected).abs().max() / expected.abs().max())


def printed(command, capsys, *arguments):
    command.main([*map(str, arguments), "--json"])
    out, err = capsys.readouterr()
    return json.loads(out), err


def refusal(command, capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        command.main(list(map(str, arguments)))
    out, err = capsys.readouterr()
    assert (stop.value.code, out) == (2, "")
    assert err.splitlines()[-1].startswith("tpn")
    return err.splitlines()[-1]


def assert_same_weights(first, second):
    torch.testing.assert_close(*(load_file(Path(run, "model.safetensors")) for run in (first, second)), rtol=0, atol=0)


class Trap:
    """Unpickling this makes the folder `sprung`."""

    def __reduce__(self):
        return os.mkdir, ("sprung",)


def assert_same_run(first, second):
    """The kept model, the last weights and the log."""
    assert_same_weights(first, second)
    states = (torch.load(Path(run, "checkpoint.pt"), weights_only=True)["tasks"] for run in (first, second))
    torch.testing.assert_close(*states, rtol=0, atol=0)
    assert Path(first, "metrics.jsonl").read_text() == Path(second, "metrics.jsonl").read_text()


def wait_for_rows(run, count, process):
    """Until `process` has logged more than `count` rows, one of them since this call."""
    log, began = Path(run, "metrics.jsonl"), time.time()
    while not (log.exists() and log.stat().st_mtime > began and log.read_text().count("\n") > count):
        assert process.poll() is None if hasattr(process, "poll") else process.is_alive()
        time.sleep(0.005)


def clusters(*sizes, noise=1.0, dim=40, seed=0):
    """Features, their true labels, and labels for only the first of each cluster."""
    rng, truth = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    x = rng.normal(size=(len(sizes), dim))[truth] + noise * rng.normal(size=(len(truth), dim))
    return x.astype(np.float32), truth, np.where(np.diff(truth, prepend=-1), truth, -1)
