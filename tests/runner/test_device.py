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
from tpn.flat.compare import plan_comparison
from tpn.flat.config import method_names
from tpn.products import fast_products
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


@pytest.mark.parametrize(
    ("cards", "picked"), [([(6, 1)], "cpu"), ([(7, 0), (8, 9)], "cuda:1"), ([(7, 5)], "cuda:0"), ([(13, 0)], "cuda:0")]
)
def test_a_card_that_pytorch_has_no_kernels_for_is_not_picked(cards, picked, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_device_capability", cards.__getitem__)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "sm_120", "compute_120"])
    assert pick_device() == torch.device(picked)


@pytest.mark.parametrize(
    ("recipe", "native", "mixed"), [("small", True, True), ("small", False, False), ("paper", True, False)]
)
def test_a_run_records_its_precision_and_resumes_with_it(quick, recipe, native, mixed, monkeypatch):
    for has in (native, not native):
        monkeypatch.setattr("tpn.runner.device.has_bfloat16", lambda _, has=has: has)
        fewshot.train(fewshot_plan.make_plan(recipe, quick | {"steps": 1}), Path("run"), resume=True, device="cpu")
        assert f"mixed_precision: {mixed}".lower() in Path("run/config.yaml").read_text()


def test_fast_products_are_float32_and_leave_the_setting_as_it_was():
    first, second = torch.randn(2, 16, 200, 200)
    before = torch.backends.mkldnn.matmul.fp32_precision
    with fast_products():
        assert error(first @ second, first.double() @ second.double()) < 1e-5
    assert torch.backends.mkldnn.matmul.fp32_precision == before


def test_a_comparison_holds_its_data_once(patterns):
    variants = plan_comparison(["supervised", "dcc"], 2, None, {"data": patterns, "labels": 30})
    assert len({id(plan.data.store) for variant in variants for plan in variant.plans}) == 1
