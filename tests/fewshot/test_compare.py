"""Training and scoring with other heads, encoders and kinds of episode, through the commands."""

import re
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tests.helpers import pattern_images, printed, refusal
from tpn.cli import evaluate
from tpn.fewshot import task
from tpn.fewshot.plan import make_plan
from tpn.fewshot.train import make_runner, train
from tpn.fewshot.trained import Trained


@pytest.fixture
def hard():
    images, labels = pattern_images(8, each=24, seed=5)
    images[::3] = np.random.default_rng(0).integers(256, size=images[::3].shape)
    np.savez("hard.npz", images=images, labels=labels)
    return ["--data", "hard.npz", "--episodes", 30]


def test_heads_are_compared_on_the_same_episodes(run, hard, capsys):
    result, _ = printed(evaluate, capsys, "--run", run, *hard, "--head", "all", "soft_kmeans:steps=0", "--shot", "1,3")
    scores = {(score["head"], score["shot"]): score for score in result["scores"]}
    assert len(scores) == 26 and result["accuracy"] == scores["prototypes", 1]["accuracy"]
    assert scores["tpn", 3]["accuracy"] == printed(evaluate, capsys, "--run", run, *hard, "--shot", 3)[0]["accuracy"]
    other = scores["soft_kmeans:steps=0", 3]
    assert other["gain"] == pytest.approx(other["accuracy"] - scores["prototypes", 3]["accuracy"])
    assert other["gain_ci95"] > 0
    twins = printed(evaluate, capsys, "--run", run, *hard, "--head", "tim,tim:steps=50")[0]["scores"]
    assert twins[1]["gain_ci95"] == 0 < twins[1]["ci95"]  # the interval is paired
    table = Path(result["comparison"], "heads.md").read_text("utf-8")
    assert re.search(r"\| pt_map \| assumes equal counts (\| [-+\d.]+ ± [\d.]+ ){4}\|", table)
    with Image.open(Path(result["comparison"], "heads.png")) as figure:
        assert figure.width > 500


@pytest.mark.parametrize("flags", ["--imbalance 2", "--way 8", "--labelled 0.4 --unlabelled 5 --distractors 2"])
def test_other_kinds_of_episode(run, hard, capsys, flags):
    plain, other = (printed(evaluate, capsys, "--run", run, *hard, *more)[0] for more in ([], flags.split()))
    assert 100 / other["way"] + 10 < other["accuracy"] != plain["accuracy"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--head protoypes", "prototypes"),
        ("--head tim:rate=1", "no option rate"),
        ("--head tim:steps=many", "steps"),
        ("--head tpn:alpha=1", "alpha"),
        ("--head nope.py", "no file"),
        ("--heads tim", "did you mean --head?"),
        ("--shot 1,x", "whole numbers"),
        ("--shot 0", "shot must be"),
        ("--imbalance -1", "imbalance"),
        ("--distractors 2", "--unlabelled"),
        ("--unlabelled 2 --distractors 5", "need 8 classes"),
        ("--unlabelled 20", "20 more to leave unlabelled"),
    ],
)
def test_bad_flags(run, capsys, flags, cause):
    assert cause in refusal(evaluate, capsys, "--run", run, *flags.split())


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def forward(self, s, m, q): return q.vectors", "of shape"),
        ("def forward(self, s, m, q): return q.vectors[..., :3] * 0 / 0", "not numbers"),
        ("def forward(self, s, m, q): return q.vectors[..., :3].numpy()", "ndarray"),
        ("def predict(self, s, m, q): pass", "no method forward"),
        ("k: int\n    def forward(self, s, m, q): pass", "no default"),
        ("kind = 'inductive'\n    def forward(self, s, m, q): return q.vectors[..., :3].flip(1)", "the others"),
    ],
)
def test_a_faulty_head_gets_no_score(run, capsys, body, cause):
    lines = ["from dataclasses import dataclass", "from tpn.fewshot.head import Head", "@dataclass(eq=False)"]
    Path("bad.py").write_text("\n".join([*lines, "class Bad(Head):", f"    {body}"]))
    assert cause in refusal(evaluate, capsys, "--run", run, "--head", "bad.py", "--episodes", 3)


def test_the_default_recipe_trains_the_encoder_and_then_only_the_graph(quick):
    runner = make_runner(make_plan("photos", quick | {"steps": 30, "size": 48}), Path(), torch.device("cpu"))
    model, sizes = runner.phases[0].task.model, []
    model.encoder.network.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].shape[2]))

    def changed_by(steps):
        before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
        for _ in range(steps):
            runner.train_step()
        return {
            name.removeprefix("encoder.").split(".")[0]
            for name, now in model.state_dict().items()
            if not torch.equal(now, before[name])
        }

    assert changed_by(runner.phases[0].steps) == {"network"}
    assert changed_by(runner.phases[1].steps) == {"scale", "head"}
    assert sizes == sorted(sizes) and set(sizes) == {32, 36, 48}


def test_no_label_outside_the_labelled_share_is_used(quick, monkeypatch):
    plan = make_plan("photos", quick | {"labelled": 0.5, "unlabelled": 2, "steps": 30, "validate_every": 30})
    loaded, view = set(), task.ClassifierTask.view
    monkeypatch.setattr(
        task.ClassifierTask, "view", lambda self, rows, *rest: loaded.update(rows) or view(self, rows, *rest)
    )
    assert train(plan).kept["val_accuracy"] > 80
    episodes = plan.samplers[1].draw(range(200))
    assert len(loaded) == 19 * 6
    assert {*episodes.support.ravel(), *episodes.queries.ravel()} == loaded
    assert loaded.isdisjoint(episodes.unlabelled.ravel())


def test_higher_shot_training_validates_at_the_runs_shot(quick):
    plan = make_plan("paper", quick | {"shot": 1, "train_shot": 5})
    assert (plan.samplers[0].shape.shot, plan.validation.shape.shot) == (5, 1)


def test_resnet12_trains_and_loads(quick):
    settings = {"model": {"encoder": "resnet12", "pooling": "mean"}, "steps": 1, "validation_episodes": 2}
    folder = train(make_plan("paper", quick | settings | {"labelled": 0.2, "way": 2, "shot": 1, "query": 1})).folder
    assert Trained.load(folder).model(torch.rand(2, 1, 28, 28)).vectors.shape == (2, 256)


def test_a_run_stopped_before_any_validation_has_its_whitening_measured(quick, monkeypatch):
    stop, loss = threading.Event(), task.ClassifierTask.loss
    monkeypatch.setattr(task.ClassifierTask, "loss", lambda *arguments: stop.set() or loss(*arguments))
    assert Trained.load(train(make_plan("photos", quick), stop=stop).folder).model.encoder.whitening.mean.norm() > 0.5
