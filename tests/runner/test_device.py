"""The GPU path. Without a GPU: steps on the meta device, where any read of a value fails, and bfloat16 on the CPU."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch

from episodes import pixels
from episodes.catalog import open_store
from episodes.errors import InputError
from tests.helpers import error
from tpn.fewshot import plan as fewshot_plan
from tpn.fewshot import train as fewshot
from tpn.flat import plan as flat_plan
from tpn.flat import train as flat
from tpn.flat.config import method_names
from tpn.runner.device import pick_device


@pytest.fixture(params=["meta", "cuda"])
def accelerator(request, monkeypatch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    if request.param == "meta":
        monkeypatch.setattr(torch.optim.AdamW, "step", lambda *_: None)  # the fused update has no meta kernel
        return torch.device("meta")
    return pick_device("cuda")


@contextmanager
def never_waiting(device):
    watch = torch.cuda.set_sync_debug_mode if device.type == "cuda" else lambda _: None
    watch("error")
    try:
        yield
    finally:
        watch("default")


def fewshot_runner(recipe, settings, device):
    return fewshot.make_runner(fewshot_plan.make_plan(recipe, settings), Path(), device)


def flat_runner(recipe, data, device, **settings):
    plan = flat_plan.make_plan(recipe, {"data": data, "labelled_batch": 4, "unlabelled_batch": 8} | settings)
    return flat.make_runner(plan, flat.make_method(plan), Path(), device)


def assert_no_step_waits(runner, steps):
    for step in steps:
        runner.step = step
        if runner.device.type == "cuda":
            runner.train_step()  # uploads the store
            runner.step = step
        with never_waiting(runner.device):
            runner.train_step()
        assert runner.metrics.sums["loss"].device == runner.device


@pytest.mark.parametrize("recipe", ["paper", "photos"])
@pytest.mark.parametrize("unlabelled", [0, 2])
def test_no_few_shot_step_waits_for_the_device(quick, recipe, unlabelled, accelerator):
    runner = fewshot_runner(recipe, quick | {"steps": 100, "unlabelled": unlabelled}, accelerator)
    assert_no_step_waits(runner, [0, 99])


@pytest.mark.parametrize("method", method_names())
def test_no_flat_step_waits_for_the_device(patterns, method, accelerator):
    assert_no_step_waits(flat_runner("photos", patterns, accelerator, method=method), [0])


@pytest.mark.parametrize("recipe", ["paper", "small"])
def test_mixed_precision_leaves_the_graph_in_float32(quick, recipe, device):
    losses, seen = [], []
    for mixed in (False, True):
        runner = fewshot_runner(recipe, quick | {"mixed_precision": mixed}, pick_device(device))
        model = runner.phases[0].task.model
        model.encoder.network.register_forward_hook(lambda _, __, maps: seen.append(maps.dtype))
        model.register_forward_hook(lambda _, __, features: seen.extend([features.vectors.dtype, features.sigma.dtype]))
        losses.append(runner.gradients(runner.phases[0], 0)["loss"])
    assert seen == [torch.float32] * 3 + [torch.bfloat16, torch.float32, torch.float32]
    assert losses[1].dtype == torch.float32 and error(*losses) < 0.05


def test_mixed_precision_has_second_derivatives(patterns, device):
    settings = {"method": "wct", "options": {"two_sided": True}, "ramp": 0, "network": {"width": 4}, "size": 16}
    runners = [
        flat_runner("photos", patterns, pick_device(device), mixed_precision=on, **settings) for on in (False, True)
    ]
    assert 0 < error(*(runner.gradients(runner.phases[0], 0)["loss"] for runner in runners)) < 0.1
    assert all(weight.grad.isfinite().all() for weight in runners[1].tasks.parameters())


@pytest.mark.parametrize("room", [0, 2**40])
def test_a_store_gives_the_same_batch_resident_or_streamed(patterns, room, device, monkeypatch):
    monkeypatch.setattr(pixels, "room_on", lambda _: room)
    monkeypatch.setattr(pixels, "UPLOAD_BYTES", 50_000)
    store, rows = open_store(patterns), np.array([359, 0, 77, 77])
    batch = pixels.load_batch(store, rows, pick_device(device))
    assert np.array_equal(batch.cpu().permute(0, 2, 3, 1), store.images[rows])


def test_apples_gpu_is_refused():
    with pytest.raises(InputError, match="no device mps"):
        pick_device("mps")
