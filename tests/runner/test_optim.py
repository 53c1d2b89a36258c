import copy

import pytest
import torch
from torch import nn

from tests.helpers import error
from tpn.runner.config import Optimiser
from tpn.runner.device import precision
from tpn.runner.optim import ScheduledOptimiser, learning_rate, orthogonalise, update_average


def test_the_papers_optimiser_is_pytorchs_adam_with_a_step_schedule():
    ours = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 2, 3))
    theirs = copy.deepcopy(ours)
    optimiser, adam = ScheduledOptimiser(ours, Optimiser(schedule="halving")), torch.optim.Adam(theirs.parameters())
    schedule = torch.optim.lr_scheduler.StepLR(adam, 3, 0.5)
    for step in range(30):
        images = torch.randn(4, 3, 6, 6).contiguous(memory_format=torch.channels_last)
        adam.zero_grad()
        for model in (ours, theirs):
            model(images).square().sum().backward()
        optimiser.step(step, 30)
        adam.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("name", ["sgd", "nesterov"])
def test_sgd_is_pytorchs_with_no_decay_on_biases(name):
    ours = nn.Linear(5, 3)
    theirs = copy.deepcopy(ours)
    optimiser = ScheduledOptimiser(ours, Optimiser(name, 0.01, 0.1, "cosine"))
    groups = [{"params": [theirs.weight], "weight_decay": 0.1}, {"params": [theirs.bias]}]
    sgd = torch.optim.SGD(groups, 0.01, momentum=0.9, nesterov=name == "nesterov")
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(sgd, 20)
    for step in range(20):
        inputs = torch.randn(4, 5)
        sgd.zero_grad()
        for model in (ours, theirs):
            model(inputs).square().sum().backward()
        optimiser.step(step, 20)
        sgd.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_average_is_short_at_first_and_then_takes_its_decay():
    averaged, model = nn.BatchNorm1d(1), nn.BatchNorm1d(1)
    model.running_mean += 1
    update_average(averaged, model, 0.999, done=0)
    assert averaged.running_mean.item() == pytest.approx(0.9)
    update_average(averaged, model, 0.999, done=100_000)
    assert averaged.running_mean.item() == pytest.approx(0.9001)


@pytest.mark.parametrize("mixed", [False, True])
def test_muon_follows_pytorchs(mixed):
    ours = nn.Linear(96, 48, bias=False)
    theirs, start = copy.deepcopy(ours), ours.weight.detach().clone()
    optimiser = ScheduledOptimiser(ours, Optimiser("muon", 0.01, 0.1, "halving"))
    muon = torch.optim.Muon(theirs.parameters(), 0.01, 0.1, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    for step in range(4):
        ours.weight.grad = torch.randn(48, 96)
        theirs.weight.grad = ours.weight.grad.clone()
        with precision(mixed):
            optimiser.step(step, 1000)
        muon.step()
    assert error(ours.weight - start, theirs.weight - start) < 0.05  # theirs is in bfloat16


def test_orthogonalising_brings_singular_values_near_one():
    values = torch.linalg.svdvals(orthogonalise(torch.randn(200, 40) * torch.linspace(0.1, 1, 40)))
    assert 0.6 < values.min() < values.max() < 1.25


def test_warm_up_then_linear_decay():
    config = Optimiser(lr=1, warmup=0.1)
    assert [learning_rate(config, done, 100) for done in (0, 9, 50, 99)] == pytest.approx([0.1, 0.91, 0.5, 0.01])
