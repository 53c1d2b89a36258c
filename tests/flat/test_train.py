import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import accuracy_score

from episodes.catalog import open_store
from tests.helpers import assert_same_weights, pattern_images, printed, refusal, save_arrays, save_image
from tpn.cli import flat
from tpn.flat.config import method_names
from tpn.flat.plan import make_plan
from tpn.flat.task import FlatTask, ramp
from tpn.flat.train import make_method, make_runner, train
from tpn.flat.trained import load_classifier
from tpn.runner.task import Step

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


@pytest.mark.parametrize(
    ("method", "terms"),
    [("dcc", "dwcr scpl diversity"), ("wct", "js pseudo diversity wasserstein penalty"), ("mixmatch", "unlabelled")],
)
def test_each_term_is_logged_and_they_add_up_to_the_loss(method, terms):
    row = train(make_plan(None, TINY | {"method": method, "steps": 4})).outcome.rows[1]
    parts = {name.removeprefix("loss_"): value for name, value in row.items() if name.startswith("loss_")}
    assert list(parts) == ["labelled", *terms.split()] and sum(parts.values()) == pytest.approx(row["loss"], abs=1e-5)
    assert method != "dcc" or all(parts.values())


@pytest.mark.parametrize("labelled_in_pool", [True, False])
def test_an_index_stands_for_one_image_of_the_pool(labelled_in_pool):
    np.savez("more.npz", images=pattern_images(2, each=400, size=16)[0])
    plan = make_plan(
        None, TINY | {"unlabelled": "more.npz", "unlabelled_batch": 500, "labelled_in_pool": labelled_in_pool}
    )
    task = make_runner(plan, make_method(plan), Path(), torch.device("cpu")).phases[0].task
    images = np.concatenate([plan.data.store.images, plan.data.extra.images])
    for batch in (task.batch(Step(number, 0)) for number in range(5)):
        assert np.array_equal(
            (255 * batch.weak()).round()[:, 0], images[task.pool[task.numbers.argsort()[batch.indices]], ..., 0]
        )
    assert np.isin(plan.data.labelled, task.pool).sum() == 50 * labelled_in_pool


def test_an_index_tells_nothing_of_the_hidden_label():
    images, labels = pattern_images(4, each=300, size=16)
    np.savez("split.npz", images=images, labels=labels, split=np.where(np.arange(1200) % 10, "train", "test"))
    plan = make_plan(None, TINY | {"data": "split.npz", "unlabelled_batch": 1000})
    task = make_runner(plan, make_method(plan), Path(), torch.device("cpu")).phases[0].task
    batch = task.batch(Step(0, 0))
    hidden = plan.data.store.labels[task.pool[task.unlabelled.draw(0)]]
    assert abs(np.corrcoef(batch.indices, hidden)[0, 1]) < 0.15


def test_a_standardised_input_is_kept_with_the_model_and_sets_the_unit():
    plan = make_plan("paper", TINY | {"method": "supervised", "steps": 1})
    model, pixels, inputs = load_classifier(train(plan).outcome.folder)[0], plan.data.store.images[plan.data.pool], []
    model.networks[0].encoder.network.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))
    model(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255)
    assert (inputs[0].mean(), inputs[0].std(), model.unit) == pytest.approx((0, 1, pixels.std() / 255), abs=1e-3)


def test_the_pixels_choose_the_recipe_whatever_the_data_is_called():
    digits = open_store("digits", 28)
    rng, labels = np.random.default_rng(0), digits.labels
    shapes = np.zeros_like(digits.images)
    shapes[:, 4:24, 7:21] = rng.integers(120, 255, shapes[:, 4:24, 7:21].shape)
    photos = [
        np.array(Image.fromarray(image[::4, ::4]).resize((28, 28)))
        for image in rng.integers(256, size=(len(labels), 28, 28), dtype=np.uint8)
    ]
    for name, images, recipe in (
        ("cats", 240 - digits.images // 2, "grey"),
        ("mnist", shapes, "photos"),
        ("digits", photos, "photos"),
    ):
        np.savez(f"{name}.npz", images=images, labels=labels)
        assert make_plan(None, {"data": f"{name}.npz"}).recipe == recipe


def test_a_run_that_began_before_an_option_existed_resumes_with_its_default(capsys):
    printed(flat, capsys, *FLAGS, "--steps", 2, "--baseline", "false", "--out", "run")
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("  teacher: false\n", ""))
    assert "teacher" not in config.read_text()
    assert printed(flat, capsys, "--out", "run", "--resume", "--baseline", "false")[0]["finished"]
    assert "other options" in refusal(flat, capsys, "--out", "run", "--resume", "--options.teacher", "true")


def test_a_result_on_an_earlier_run_says_what_that_run_knew(caplog):
    earlier = train(make_plan(None, TINY | {"steps": 1})).outcome.folder
    result = train(make_plan(None, {"encoder": str(earlier), "labels": 10, "steps": 1, "neighbours": 0}))
    assert result.pretraining == str(earlier.resolve()) and "more labels than these" in caplog.text


def test_the_longest_recipe_is_for_very_many_small_images(monkeypatch):
    monkeypatch.setattr("tpn.flat.plan.MANY_IMAGES", 20), monkeypatch.setattr("tpn.flat.plan.VERY_MANY_IMAGES", 40)
    for each, size, recipe in ((15, 32, "photos-long"), (20, 32, "photos-large"), (20, 52, "photos-long")):
        data = save_arrays(f"{each}-{size}.npz", 2, each=each, size=size, channels=3)
        assert make_plan(None, {"data": data}).recipe == recipe


def test_the_embedded_data_shows_what_the_labels_alone_give(capsys):
    result, _ = printed(flat, capsys, *FLAGS, "--steps", 8)
    assert (
        result["supervised_error"] == printed(flat, capsys, *FLAGS, "--steps", 8, "--method", "supervised")[0]["error"]
    )
    assert printed(flat, capsys, *FLAGS, "--steps", 1, "--baseline", "false")[0]["supervised_error"] is None
    flat.main(["--out", result["run"], "--resume"])
    assert f"alone give {result['supervised_error']:.2f}%" in capsys.readouterr().out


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
        ("--seeds 0", "at least 1"),
        ("--seeds 2 --baseline", "single run"),
        ("--config paper --method vat", "paper-dcc, paper-wct"),
        ("--config paper --compare dcc,wct", "such as paper-dcc or paper-wct"),
        ("--config paper --compare dcc,fixmatch", "steps"),
        ("--compare wct-ablation", "'whole' and 'no noise' would be the same run"),
        ("--compare wct-ablation --network.noise 0.1", "'whole' and 'no dropout' would be the same run"),
        ("--compare dcc options.alpha=2", "would be the same run"),
        ("--compare seed=1,2", "same seeds"),
        ("--compare setps=1,2", "did you mean steps"),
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


def test_a_method_that_fails_at_once_can_be_mended(capsys):
    source = (Path(__file__).parents[2] / "tpn/flat/methods/entropy.py").read_text("utf-8")
    flags = ["--method", "mine.py", "--steps", 2, "--out", "run", "--resume"]
    Path("mine.py").write_text(source.replace(".mean()", ""), "utf-8")
    assert "take its mean" in refusal(flat, capsys, *flags)
    Path("mine.py").write_text(source, "utf-8")
    assert printed(flat, capsys, *flags)[0]["finished"]
