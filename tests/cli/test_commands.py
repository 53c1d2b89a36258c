import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from tests.helpers import assert_same_weights, pattern_images, printed, refusal
from tpn.cli import evaluate, train


@pytest.fixture
def flags(quick):
    return [part for key, value in quick.items() for part in (f"--{key}", str(value))]


def test_with_no_flags_for_data_or_run(capsys):
    trained, notes = printed(train, capsys, "--steps", 30, "--validation_episodes", 20)
    assert "embedded glyphs" in notes and "--data" in notes
    files = {path.name for path in Path(trained["run"]).glob("[!.]*")}
    assert files == {
        "config.yaml",
        "metrics.jsonl",
        "checkpoint.pt",
        "checkpoint.earlier.pt",
        "model.safetensors",
        "curves.png",
    }
    result, notes = printed(evaluate, capsys, "--episodes", 50)
    assert trained["run"] in notes
    assert result["accuracy"] > 70 and 0 < result["ci95"] < 5 and result["episodes"] == 50


def test_a_runs_config_repeats_it(flags, capsys):
    first, _ = printed(train, capsys, *flags, "--seed", 4, "--device", "cpu")
    second, _ = printed(train, capsys, "--config", Path(first["run"], "config.yaml"), "--device", "cpu")
    assert first["run"] != second["run"]
    assert_same_weights(first["run"], second["run"])


def test_the_model_file_stands_alone(run, capsys):
    shutil.copy(run / "model.safetensors", "copy.safetensors")
    alone, whole = (printed(evaluate, capsys, "--run", path, "--episodes", 9)[0] for path in ("copy.safetensors", run))
    assert (alone["accuracy"], alone["way"], alone["shot"]) == (whole["accuracy"], 3, 2)


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught there")
def test_sigterm_saves_and_resume_ends_the_same(flags, capsys):
    flags += ["--config", "paper", "--steps", "100", "--validate_every", "50", "--device", "cpu"]
    command = [sys.executable, "-c", "from tpn.cli.train import main; main()", *flags, "--out", "parts", "--resume"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (
            Path("parts/metrics.jsonl").exists() and Path("parts/metrics.jsonl").read_text()
        ):
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert "--resume" in process.stdout.read()
    assert "Resuming at step" in printed(train, capsys, "--out", "parts", "--resume", "--device", "cpu")[1]
    printed(train, capsys, *flags, "--out", "whole")
    assert_same_weights("parts", "whole")
    assert Path("parts/metrics.jsonl").read_text() == Path("whole/metrics.jsonl").read_text()


def test_an_earlier_run_is_never_overwritten(run, capsys):
    shutil.copytree(run, "run")
    assert "--resume" in refusal(train, capsys, "--out", "run")
    assert "seed 0, not 1" in refusal(train, capsys, "--out", "run", "--resume", "--seed", 1)
    assert all(path.read_bytes() == Path("run", path.name).read_bytes() for path in run.glob("[!.]*"))
    for checkpoint in Path("run").glob("*.pt"):
        checkpoint.unlink()
    assert "no checkpoint" in refusal(train, capsys, "--out", "run", "--resume")
    assert all(path.read_bytes() == (run / path.name).read_bytes() for path in Path("run").glob("[!.]*"))


def test_a_run_resumes_on_data_that_has_moved(run, patterns, capsys):
    shutil.copytree(run, "run"), shutil.copy(patterns, "moved.npz")
    assert printed(train, capsys, "--out", "run", "--resume", "--data", "moved.npz")[0]["finished"]


def test_an_episode_is_drawn(run, capsys):
    printed(evaluate, capsys, "--run", run, "--episodes", 2, "--draw", "new/episode.svg")
    assert "To the end: 12 of 12 right" in Path("new/episode.svg").read_text("utf-8")
    assert "a new file" in refusal(evaluate, capsys, "--run", run, "--draw", "new/episode.svg")


def test_other_data_is_scored_without_copies_and_never_tuned_on(run, capsys):
    images, labels = pattern_images(3, each=6, seed=5)
    np.savez("twice.npz", images=np.r_[images, images], labels=np.r_[labels, labels])
    assert "18 copies" in printed(evaluate, capsys, "--run", run, "--data", "twice.npz", "--episodes", 2)[1]
    assert "no validation" in refusal(evaluate, capsys, "--run", run, "--data", "twice.npz", "--split", "val")


def test_output_survives_the_encoding_of_a_pipe_on_windows():
    command = [sys.executable, "-m", "tpn.flat", "--help"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert b"Label smoothing" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--data nowhere", "nowhere"),
        ("--data .", "holds nothing"),
        ("--way 1", "way must be at least 2"),
        ("--way 25", "has 19"),
        ("--way five", "five"),
        ("--shot 0", "shot must be at least 1"),
        ("--shot 50", "need 54 images"),
        ("--shot 99999", "10000"),
        ("--steps 0", "steps"),
        ("--seed -1", "seed"),
        ("--model.alpha 1", "alpha"),
        ("--size 8", "size"),
        ("--wya 5", "did you mean --way?"),
        ("--model resnet12", "--model.encoder"),
        ("--config papre", "paper"),
        ("--device tpu", "cpu"),
        ("--resume", "--out"),
    ],
)
def test_bad_flags_for_training(flags, capsys, arguments, cause):
    assert cause in refusal(train, capsys, *flags, *arguments.split())
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stpes: 3", "stpes"),
        ("model: {alpah: 0.5}", "alpah"),
        ("phases: [{optimiser: {rate: 1}}]", "rate"),
        ("phases: [{optimiser: {lr: .nan}}]", "lr"),
        ("phases: []", "phases"),
        ("phases: [{task: classifier, freeze_encoder: true}]", "no use for freeze_encoder"),
        ("phases: [{task: classifier, scales: [0.5]}]", "flat pooling"),
        ("format: 3", "newer"),
        ("way: [", "not valid YAML"),
        ("just words", "key: value"),
    ],
)
def test_bad_configs(capsys, text, cause):
    Path("recipe.yaml").write_text(text)
    assert cause in refusal(train, capsys, "--config", "recipe.yaml")


def test_bad_input_for_evaluation(run, capsys):
    Path("notes.txt").write_text("not a model")
    save_file({"weight": torch.zeros(2)}, "foreign.safetensors")
    Path("cut.safetensors").write_bytes((run / "model.safetensors").read_bytes()[:-100])
    assert "tpn-train" in refusal(evaluate, capsys)
    assert "nothing at" in refusal(evaluate, capsys, "--run", "nowhere")
    assert "holds no model" in refusal(evaluate, capsys, "--run", ".")
    for file in ("notes.txt", "foreign.safetensors", "cut.safetensors", run / "checkpoint.pt"):
        assert "not a tpn model" in refusal(evaluate, capsys, "--run", file)
    assert "has 6" in refusal(evaluate, capsys, "--run", run, "--way", 7)
    assert "episodes" in refusal(evaluate, capsys, "--run", run, "--episodes", 0)


def test_help_and_configs_need_no_torch():
    check = "import sys, tpn.cli.train, tpn.cli.evaluate, tpn.fewshot.plan; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
