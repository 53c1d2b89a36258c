"""One of several processes: checks that together they compute what it computes alone."""

import sys
import tempfile
from pathlib import Path

import torch

from tpn.fewshot import plan as fewshot_plan
from tpn.fewshot import train as fewshot
from tpn.flat import plan as flat_plan
from tpn.flat import train as flat
from tpn.flat.config import method_names
from tpn.nets.zca import ZCA
from tpn.processes import from_main, joined, world

DATA, CPU = sys.argv[1], torch.device("cpu")


def flat_runner(folder, **settings):
    sizes = {"labelled_batch": 4, "unlabelled_batch": 7, "ramp": 0, "labels": 60, "size": 16}  # shared out unevenly
    plan = flat_plan.make_plan("photos", {"data": DATA, "network": {"width": 4}} | sizes | settings)
    return flat.make_runner(plan, flat.make_method(plan), folder, CPU)


def fewshot_runner(folder, task):
    phase = {"task": task, "augment": {"crop": 0.2, "colour": 0.2}} | ({"batch": 13} if task == "classifier" else {})
    shape = {"way": 3, "shot": 1, "query": 2, "episodes_per_step": 3, "validation_episodes": 40, "size": 64}
    settings = {"data": DATA, "model": {"pooling": "covariance", "bounded_sigma": True}, "phases": [phase]} | shape
    return fewshot.make_runner(fewshot_plan.make_plan("paper", settings), folder, CPU)


CASES = {name: lambda folder, name=name: flat_runner(folder, method=name) for name in method_names()} | {
    "second derivatives, dropout and noise": lambda folder: flat_runner(
        folder,
        method="wct",
        network={"name": "small_cnn", "noise": 0.1},
        options={"two_sided": True, "attack_every": 1},
    ),
    "second derivatives and BatchNorm": lambda folder: flat_runner(
        folder, method="wct", options={"two_sided": True, "attack_every": 2}
    ),
    "episodes": lambda folder: fewshot_runner(folder, "episodes"),
    "classifier": lambda folder: fewshot_runner(folder, "classifier"),
}


def outcome(name):
    with tempfile.TemporaryDirectory() as folder:
        runner = CASES[name](Path(folder))
    (phase,) = runner.phases
    with torch.no_grad():
        phase.task.settle(phase.task.model.eval())
        validation = phase.task.validate(phase.task.model.eval())
    for module in filter(None, (phase.task, runner.averaged)):
        for first in module.double().modules():
            if isinstance(first, torch.nn.Conv2d | torch.nn.Sequential | ZCA):
                first.register_forward_pre_hook(lambda _, inputs: inputs[0].double())
    figures = runner.gradients(phase, 0)
    gradients = {key: weight.grad for key, weight in phase.task.named_parameters() if weight.grad is not None}
    assert gradients, name
    # An episode's statistics enter the running ones in turn in one process, and as a mean across several.
    return validation, (figures, gradients, {} if name == "episodes" else dict(phase.task.named_buffers()))


alone = {name: outcome(name) for name in CASES}
CASES["own statistics"] = lambda folder: flat_runner(folder, network={"width": 4, "shared_statistics": False})
with joined():
    assert world.count > 1
    for name, (validation, tensors) in alone.items():
        together = outcome(name)
        assert together[0] == validation, name
        torch.testing.assert_close(together[1], tensors, rtol=1e-5, atol=1e-7, msg=lambda text, name=name: name + text)
    own = outcome("own statistics")[1][2]
    for name, state in own.items():
        assert torch.equal(from_main(lambda state=state: state), state), name
    assert not all(torch.allclose(own[name], state) for name, state in alone["dcc"][1][2].items())
    print(f"{len(alone)} cases agree")
