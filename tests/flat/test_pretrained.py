"""Flat runs on an encoder that was trained before: frozen with cached vectors, or fine-tuned."""

import logging
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch

import tpn
from episodes.errors import InputError
from tests.helpers import assert_same_weights, pattern_images, printed, refusal
from tpn.cli import flat
from tpn.encoders.finetuning import blocks
from tpn.flat.config import method_names
from tpn.flat.plan import make_plan
from tpn.flat.task import FlatTask
from tpn.flat.train import make_method, make_runner, train
from tpn.runner.task import Step


@pytest.fixture(scope="module")
def settings(run, tmp_path_factory):
    """Five noisy classes, none of which the run's images are among."""
    images, labels = pattern_images(5, each=40, size=28)
    noisy = (0.5 * images + np.random.default_rng(0).integers(128, size=images.shape)).astype(np.uint8)
    np.savez(path := tmp_path_factory.mktemp("noisy") / "noisy.npz", images=noisy, labels=labels)
    return {"encoder": str(run), "data": str(path), "labels": 10, "steps": 6, "unlabelled_batch": 20}


def task_of(plan):
    return make_runner(plan, make_method(plan), Path(), torch.device("cpu")).phases[0].task


@pytest.mark.parametrize("method", method_names())
def test_every_method_trains_on_the_vectors(settings, method, device):
    plan = make_plan(None, settings | {"method": method})
    assert plan.recipe == "pretrained" and train(plan, device=device).error < 60


@pytest.mark.parametrize("more", [{}, {"neighbours": 0}, {"finetune": 1}])
def test_the_saved_model_gives_the_images_the_error_of_the_run(settings, more):
    result, data = train(plan := make_plan(None, settings | more | {"mixed_precision": False})), plan.data
    guesses = tpn.load(result.outcome.folder).predict_proba(list(data.store.images[data.test])).argmax(1)
    assert 100 * (guesses != data.store.labels[data.test]).mean() == pytest.approx(result.error)


def test_views_are_embedded_once_for_all_methods_and_seeds(settings, caplog):
    given = settings | {"cached_views": 2, "neighbours": 0, "strong": {"cutout": 0.45}}
    caplog.set_level(logging.INFO)
    task = task_of(make_plan(None, given))
    assert caplog.text.count("Embedding 160 new images") >= 2
    caplog.clear()
    other = task_of(make_plan(None, given | {"method": "fixmatch", "seed": 1}))
    assert "Embedding" not in caplog.text
    assert len(task.inputs.strong.unique(dim=0)) > 400 and other.inputs.strong.shape == (480, task.inputs.weak.shape[1])
    batch = task.batch(Step(0, 0))
    assert torch.equal(batch.weak(), batch.weak()) and not torch.equal(batch.strong(), batch.strong())


def test_labels_without_a_method_are_refused(settings):
    with pytest.raises(InputError, match="give a `method` too"):
        tpn.train(**settings)


def test_a_strong_view_is_a_near_neighbour(settings):
    task = task_of(make_plan(None, settings))
    z = task.inputs.strong.double().numpy()
    cosines = z @ z.T - 2 * z.shape[1] * np.eye(len(z))
    assert (np.sort(task.inputs.choices) == np.sort(np.argsort(-cosines)[:, :3])).mean() > 0.99


@pytest.mark.parametrize("method", ["dcc", "supervised"])
def test_no_hidden_label_or_test_image_is_used_and_no_unlabelled_one_by_the_baseline(settings, method):
    plan = make_plan(None, settings | {"method": method, "neighbours": 5})
    data, store = plan.data, plan.data.store
    labels, images, hashes = (
        np.random.default_rng(0).permutation(store.labels),
        np.array(store.images),
        store.hashes + 0,
    )
    labels[data.labelled] = store.labels[data.labelled]
    hidden = data.test if method == "dcc" else np.setdiff1d(np.arange(len(labels)), data.labelled)
    images[hidden], hashes[hidden] = 0, 0
    changed = replace(plan, data=replace(data, store=replace(store, labels=labels, images=images, hashes=hashes)))
    first, second = (tpn.load(train(each).outcome.folder).readout.weight for each in (plan, changed))
    assert torch.equal(first, second)


@pytest.mark.parametrize("more", [{"cached_views": 1, "method": "wct"}, {"finetune": 2}])
def test_it_resumes_exactly_with_more_unlabelled_images(settings, more, monkeypatch):
    np.savez("more.npz", images=pattern_images(2, each=10, size=28)[0] // 2)
    plan = make_plan(None, settings | more | {"unlabelled": "more.npz"})
    whole, stop, loss = train(plan, Path("whole"), device="cpu"), threading.Event(), FlatTask.loss
    monkeypatch.setattr(FlatTask, "loss", lambda task, step: (step.number == 2 and stop.set()) or loss(task, step))
    assert train(plan, Path("parts"), device="cpu", stop=stop).error is None
    assert train(plan, Path("parts"), resume=True, device="cpu").error == whole.error
    assert_same_weights("parts", "whole")


def test_it_can_be_stopped_while_it_embeds(settings):
    (stop := threading.Event()).set()
    plan = make_plan(None, settings | {"cached_views": 1, "strong": {"cutout": 0.123}})
    stopped = train(plan, stop=stop).outcome
    assert not (stopped.finished or list(stopped.folder.iterdir()))
    assert train(plan, stopped.folder, resume=True).outcome.finished


def test_a_run_of_two_networks_is_an_encoder_whose_run_loads(settings):
    two = tpn.train(method="wct", steps=1, size=28, unlabelled_batch=4)
    result, data = train(plan := make_plan(None, settings | {"encoder": str(two.folder)})), plan.data
    assert tpn.load(result.outcome.folder).predict_proba(list(data.store.images[:2])).shape == (2, 5)


def test_fine_tuning_changes_the_last_blocks_alone(settings, run):
    before = tpn.load_encoder(run).state_dict()
    after = tpn.load_encoder(train(make_plan(None, settings | {"finetune": 2})).outcome.folder).state_dict()
    changed = {name for name in after if not torch.equal(before[name], after[name])}
    assert {name.split(".")[1] for name in changed} == {"2", "3"} and not any("running" in name for name in changed)


def test_a_frozen_encoder_starts_as_the_fine_tuned_one_that_it_is_compared_with(settings, run, capsys):
    plans = [make_plan("finetune", settings | {"finetune": count}) for count in (0, 1)]
    assert torch.equal(*(task_of(plan).model.networks[0].linear.weight for plan in plans))
    before, after = (tpn.load_encoder(each).state_dict() for each in (run, train(plans[0]).outcome.folder))
    assert all(torch.equal(before[name], after[name]) for name in after)
    flags = ["--encoder", run, "--data", settings["data"], "--steps", 2, "--config", "finetune"]
    flat.main(list(map(str, [*flags, "--compare", "finetune=0,1", "--seeds", 1])))
    assert (table := capsys.readouterr().out).count("trained in an earlier run") == 2 and "outside" not in table


@pytest.mark.parametrize(("name", "count"), [("vit_tiny_patch16_224", 12), ("resnet18", 8)])
def test_blocks_are_those_that_the_architectures_count(name, count):
    with torch.device("meta"):
        assert len(blocks(timm.create_model(name))) == count


def test_a_result_says_that_it_rests_on_outside_data(settings, local, capsys):
    flags = ["--encoder", local, "--data", settings["data"], "--steps", 2]
    assert printed(flat, capsys, *flags, "--baseline")[0]["pretraining"].endswith("tiny-in1k")
    for more in ([], ["--compare", "supervised,dcc", "--seeds", 1]):
        flat.main(list(map(str, flags + more)))
        assert "pretrained on outside data" in capsys.readouterr().out
    assert tpn.train(settings["data"], encoder=local, method="dcc", steps=2).pretraining


@pytest.mark.parametrize("flags", [["--finetune", 2], ["--neighbours", 5]])
def test_settings_of_a_trained_encoder_are_refused_without_one(flags, capsys):
    assert "trained --encoder" in refusal(flat, capsys, *flags)
