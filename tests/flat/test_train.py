import json
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import accuracy_score

from tests.helpers import assert_same_weights, pattern_images, printed, refusal, save_image
from tpn.cli import flat
from tpn.flat.compare import read_variants
from tpn.flat.config import method_names
from tpn.flat.plan import make_plan
from tpn.flat.task import FlatTask, ramp
from tpn.flat.train import make_method, train
from tpn.flat.trained import load_classifier
from tpn.recipes import shipped_recipes

TINY = {"labelled_batch": 10, "unlabelled_batch": 12, "labels": 50}
FLAGS = [part for key, value in TINY.items() for part in (f"--{key}", value)]


@pytest.mark.parametrize("method", method_names())
def test_every_method_resumes_exactly(method, monkeypatch):
    plan = make_plan(None, TINY | {"method": method, "steps": 5, "network": {"width": 8, "noise": 0.1}})
    whole, stop, loss = train(plan, Path("whole"), device="cpu"), threading.Event(), FlatTask.loss
    monkeypatch.setattr(FlatTask, "loss", lambda task, step: (step.number == 2 and stop.set()) or loss(task, step))
    assert train(plan, Path("parts"), device="cpu", stop=stop).error is None
    assert train(plan, Path("parts"), resume=True, device="cpu").error == whole.error
    assert_same_weights("parts", "whole")


@pytest.mark.parametrize("method", ["inform_max", "dcc", "wct", "mean_teacher"])
def test_paper_recipes_run(method, device):
    plan = make_plan("paper", TINY | {"method": method, "steps": 2, "labels": "100%"})
    result = train(replace(plan, data=replace(plan.data, test=plan.data.test[::10])), device=device)
    assert np.isfinite(result.outcome.rows[-1]["loss"])


def test_paper_recipes_follow_the_method_and_the_amount_of_data():
    def config(method):
        return make_plan("paper", {"method": method, "labels": 200}).config

    assert (config("entropy").smoothing, config("pseudo").smoothing, config("pseudo").steps) == (0.1, 0, 2000)
    assert (config("wct").labelled_batch, config("wct").steps, config("wct").network.name) == (14, 600 * 15, "cnn13")
    assert (config("dcc").unlabelled_batch, config("dcc").steps, config("dcc").mirror) == (896, 204800, False)


def test_hidden_and_test_labels_reach_no_loss():
    plan = make_plan(None, TINY | {"steps": 8, "validate_every": 2})
    store = plan.data.store
    labels = np.random.default_rng(0).permutation(store.labels)
    labels[plan.data.labelled] = store.labels[plan.data.labelled]
    images = np.array(store.images)
    images[plan.data.test] = 0
    train(plan, Path("true"), device="cpu")
    train(
        replace(plan, data=replace(plan.data, store=replace(store, labels=labels, images=images))),
        Path("scrambled"),
        device="cpu",
    )
    assert_same_weights("true", "scrambled")


def test_it_learns_and_the_error_is_that_of_the_saved_model(capsys):
    result, notes = printed(flat, capsys, "--method", "dcc", "--labels", 100, "--steps", 120, "--unlabelled_batch", 32)
    assert "embedded digits" in notes
    model, names = load_classifier(result["run"])
    data = make_plan(str(Path(result["run"], "config.yaml")), {}).data
    predictions = model(torch.from_numpy(data.store.images[data.test]).permute(0, 3, 1, 2) / 255).argmax(1)
    assert result["error"] == pytest.approx(
        100 - 100 * accuracy_score(data.store.labels[data.test], predictions.numpy())
    )
    assert result["error"] < 20 and names == list("0123456789")
    assert printed(flat, capsys, "--out", result["run"], "--resume")[0]["error"] == result["error"]


def test_own_unlabelled_images_join_the_pool():
    images, labels = pattern_images(3, each=20, size=16)
    for index in range(60):
        folder = f"data/{labels[index]}" if index % 2 else "data/unlabelled" if index % 4 else "more/deep"
        save_image(Path(folder, f"{index}.png"), images[index])
    data = make_plan(None, {"data": "data", "unlabelled": "more"}).data
    assert (len(data.labelled), len(data.test), len(data.pool), len(data.val)) == (24, 6, 54, 0)
    used = np.concatenate([data.store.images, data.extra.images])[np.r_[data.pool, data.test]]
    assert sorted(map(bytes, used)) == sorted(map(bytes, images))
    assert train(make_plan(None, {"data": "data", "unlabelled": "more", "steps": 3})).error is not None


def test_the_ramp():
    assert [ramp(epoch / 600, 80 / 600) for epoch in (0, 40, 80, 300)] == pytest.approx(
        [0.006738, 0.286505, 1, 1], abs=1e-6
    )


def test_a_comparison_gives_a_table_and_a_figure_and_resumes(capsys):
    Path("mine.yaml").write_text("a | b: {method: fixmatch, options: {threshold: 0.1}}")
    command = [*FLAGS, "--compare", "supervised,mine.yaml", "--steps", 6, "--out", "out", "--seeds"]
    first, _ = printed(flat, capsys, *command, 1)
    assert "--resume" in refusal(flat, capsys, *command, 2)
    second, notes = printed(flat, capsys, *command, 2, "--resume")
    assert notes.count("Resuming at step 6") == 2
    errors = second["variants"]["a | b"]["errors"]
    assert errors[:1] == first["variants"]["a | b"]["errors"]
    assert f"| a \\| b | {np.mean(errors):.2f} ± {np.std(errors, ddof=1):.2f} |" in Path("out/comparison.md").read_text(
        "utf-8"
    )
    assert "used" in json.loads(Path("out/a-b/seed-1/metrics.jsonl").read_text().splitlines()[0])
    with Image.open("out/comparison.png") as figure:
        assert figure.height > 600


@pytest.mark.parametrize("name", shipped_recipes("flat/compare"))
def test_shipped_comparisons_have_distinct_valid_variants(name):
    plans = [make_plan("paper", settings) for settings in read_variants([name]).values()]
    assert (
        len({repr((replace(plan.config, options={}), make_method(plan).options)) for plan in plans}) == len(plans) > 1
    )


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("--labels 9", "from 10 to 1390"),
        ("--labels 5000", "from 10 to 1390"),
        ("--labels 0.001", "from 10 to"),
        ("--labels 150%", "share up to 1"),
        ("--labels many", "whole count"),
        ("--method dc", "dcc, deep_cotraining"),
        ("--options.alfa 1", "it has alpha"),
        ("--options.alpha -1", "at least 0"),
        ("--unlabelled nowhere", "nowhere"),
        ("--compare dcc,wtc", "dcc-ablation"),
        ("--compare dcc wct --options.m 3", "wct has no option m"),
        ("--seeds 2", "--compare"),
    ],
)
def test_bad_flags(capsys, arguments, remedy):
    assert remedy in refusal(flat, capsys, *arguments.split())
    assert not Path("runs").exists()


def test_a_run_does_not_resume_after_its_method_was_edited(capsys):
    def write(weight, remark=""):
        Path("weights.py").write_text(f"WEIGHT = {weight}{remark}")

    source = Path(__file__).parents[2] / "tpn/flat/methods/entropy.py"
    Path("mine.py").write_text(source.read_text("utf-8") + "\ndef later():\n    import weights\n", "utf-8")
    flags = ["--method", "mine.py", "--steps", 2, "--out", "run", "--resume"]
    write(1), printed(flat, capsys, *flags)
    write(1, "  # a comment"), printed(flat, capsys, *flags)
    write(2)
    assert "weights.py has been edited" in refusal(flat, capsys, *flags)
