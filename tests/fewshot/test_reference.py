"""The authors' code on one episode, against the task that `tpn-train --config paper` runs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from episodes.errors import InputError
from episodes.sampling.sampler import Episodes
from tests.helpers import Trap, error, printed, refusal, save_arrays
from tpn.cli import evaluate
from tpn.encoders.authors import load_unzipped, our_name, read_authors
from tpn.encoders.model_file import ModelFile, renamed_from_format_1
from tpn.fewshot.plan import make_plan
from tpn.fewshot.scoring import embed
from tpn.fewshot.train import make_runner
from tpn.fewshot.trained import Trained
from tpn.runner.task import Step

PRECISIONS = pytest.mark.parametrize(
    ("dtype", "values", "gradients"), [(torch.float64, 1e-5, 1e-5), (torch.float32, 1e-3, 1e-2)]
)


def section(reference, prefix):
    keys = [key for key in reference if key.startswith(prefix)]
    return renamed_from_format_1({our_name(key.removeprefix(prefix)): torch.from_numpy(reference[key]) for key in keys})


def all_scores(model, nodes, reference):
    support, queries = nodes.split([10, 30])
    return model.head.trained_scores(support, torch.eye(5)[reference["labels"][:10]].to(nodes.vectors), queries)


@pytest.fixture
def reference(test_data):
    return dict(np.load(test_data / "tpn_reference.npz"))


@pytest.fixture
def task(reference, dtype, device, tmp_path, monkeypatch):
    data = save_arrays(tmp_path / "any.npz", classes=15, each=8, size=84, channels=3)
    plan = make_plan("paper", {"data": data, "shot": 2, "query": 6})
    plan = replace(plan, store=replace(plan.store, images=reference["images"]))
    task = make_runner(plan, tmp_path, torch.device(device)).phases[0].task
    task.model.load_state_dict(section(reference, "weight/"))
    rows, labels = np.arange(40)[None], reference["labels"][None]
    monkeypatch.setattr(
        task.sampler,
        "draw",
        lambda _: Episodes(rows[:, :10], labels[:, :10], rows[:, :0], rows[:, 10:], labels[:, 10:]),
    )
    task.model.encoder.network.register_forward_pre_hook(lambda _, inputs: inputs[0].to(dtype))
    monkeypatch.setattr("tpn.encoders.encoder.encode", lambda network, images: network(images))
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return task.to(dtype)


@PRECISIONS
def test_training_step(reference, task, dtype, values, gradients):
    outputs = []
    task.model.register_forward_hook(lambda _, __, features: outputs.append(features))
    loss = task.train().loss(Step(0, 0))["loss"]
    loss.backward()
    assert error(loss, reference["train/loss"][()]) < values
    assert error(outputs[0].sigma, reference["train/sigma"]) < values
    assert error(all_scores(task.model, outputs[0], reference), reference["train/scores"]) < values
    for name, expected in section(reference, "after/").items():
        assert error(task.model.get_buffer(name), expected) < values, name
    for name, parameter in task.model.named_parameters():
        if name.endswith("conv.bias"):
            assert parameter.grad.abs().max() < 1e-4, name
        else:
            assert error(parameter.grad, section(reference, "grad/")[name]) < gradients, name


@PRECISIONS
def test_evaluation(reference, task, dtype, values, gradients):
    features = embed(task.eval().model.encoder, task.plan.store, np.arange(40))
    assert error(features.sigma, reference["eval/sigma"]) < values
    assert error(all_scores(task.model, features, reference), reference["eval/scores"]) < values
    assert error(task.loss(Step(0, 0))["loss"], reference["eval/loss"][()]) < values


@pytest.mark.parametrize("zipped", [False, True])
def test_the_authors_checkpoint_is_a_run(reference, zipped, capsys):
    weights = {
        key.removeprefix("weight/"): torch.from_numpy(value)
        for key, value in reference.items()
        if key.startswith("weight/")
    }
    torch.save(weights, "TPN_1000_model.t7", _use_new_zipfile_serialization=zipped)
    model = Trained.load("TPN_1000_model.t7").model
    nodes = model(torch.from_numpy(reference["images"]).permute(0, 3, 1, 2).float())
    assert error(all_scores(model, nodes, reference), reference["eval/scores"]) < 1e-3
    torch.save(weights | {"alpha": torch.tensor([0.5])}, "learned.t7")
    assert Trained.load("learned.t7").model.head.alpha == 0.5
    assert "--data" in refusal(evaluate, capsys, "--run", "learned.t7")
    data = save_arrays("other.npz", classes=5, each=4)
    result, notes = printed(
        evaluate, capsys, "--run", "learned.t7", "--data", data, "--shot", 1, "--query", 3, "--episodes", 4
    )
    assert result["classes"] == 5 and "does not record" in notes


def test_the_old_format_gives_what_was_saved():
    state = torch.nn.BatchNorm2d(3).state_dict()
    state["view"] = torch.rand(4, 5).double()[1:, ::2].T
    torch.save(state, "old.t7", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(load_unzipped(Path("old.t7")), dict(state), rtol=0, atol=0)
    Path("old.t7").write_bytes(Path("old.t7").read_bytes()[:-8])
    with pytest.raises(InputError, match="damaged"):
        read_authors(Path("old.t7"))


@pytest.mark.parametrize("content", [{"alpha": Trap()}, {"weight": torch.zeros(2)}, [1]])
@pytest.mark.parametrize("zipped", [False, True])
def test_another_checkpoint_is_refused(content, zipped, capsys):
    torch.save(content, "model.t7", _use_new_zipfile_serialization=zipped)
    assert "model.t7" in refusal(evaluate, capsys, "--run", "model.t7", "--data", "glyphs")
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("seen", "data", "flipped"),
    [
        ((103, 114, 120), "a", True),
        ((120, 114, 103), "tiered", False),
        ((9, 9, 9), "tiered", True),
        ((9, 9, 9), "a", False),
    ],
)
def test_a_checkpoint_that_saw_bgr_gets_it(reference, seen, data, flipped):
    weights = {
        key.removeprefix("weight/"): torch.from_numpy(value) for key, value in reference.items() if "weight/" in key
    }
    first = weights["encoder.layer1.0.weight"]
    images = torch.tensor(seen).to(first)[:, None, None] + 30 * torch.randn(4, 3, 84, 84).to(first)
    maps = torch.nn.functional.conv2d(images, first, weights["encoder.layer1.0.bias"], padding=1)
    torch.save(weights | {"encoder.layer1.1.running_mean": maps.mean((0, 2, 3))}, "model.t7")
    loaded = ModelFile.read("model.t7", save_arrays(f"{data}.npz", 2)).encoder().network[0].conv.weight
    assert torch.equal(loaded, (first.flip(1) if flipped else first).float())
