"""The runner on a task that has nothing to do with episodes."""

import json
import threading
from pathlib import Path

import pytest
import torch
from PIL import Image
from torch import nn

from episodes.errors import InputError
from tpn.runner.config import Optimiser, RunConfig
from tpn.runner.device import seeded
from tpn.runner.folder import claim
from tpn.runner.loop import Runner
from tpn.runner.task import Phase, Task, divide


class Fit(Task):
    def __init__(self, model, keeps_best, on_step):
        super().__init__()
        self.model, self.keeps_best, self.on_step = model, keeps_best, on_step
        self.register_buffer("steps", torch.tensor(0))

    def loss(self, step):
        self.steps += 1
        return {"loss": self.model(torch.randn(8, 32)).square().mean() * (self.on_step(step.number) or 1)}

    def validate(self, model):
        assert not model.training
        return {"accuracy": -abs(int(self.steps) - 5.0)}


def runner(folder, keeps_best=True, on_step=lambda _: None, data="some data", **settings):
    with seeded(0, "weights"):
        model = nn.Sequential(nn.Linear(32, 32), nn.BatchNorm1d(32), nn.Dropout(), nn.Linear(32, 1))
    phases = [
        Phase(Fit(model, keeps_best, on_step), 10, Optimiser("muon", 0.01, weight_decay=0.1, warmup=0.3)),
        Phase(Fit(model, keeps_best, on_step), 0, Optimiser()),
        Phase(Fit(model, keeps_best, on_step), 203, Optimiser("adam", 0.01, schedule="halving")),
    ]
    Path(folder).mkdir(exist_ok=True)
    config = RunConfig(steps=213, validate_every=5 if keeps_best else 100, **settings)
    return Runner(
        phases, config, Path(folder), torch.device("cpu"), data, lambda kept, path: torch.save(kept.state_dict(), path)
    )


def assert_same_run(first, second):
    torch.testing.assert_close(first.tasks.state_dict(), second.tasks.state_dict(), rtol=0, atol=0)
    assert (first.folder / "metrics.jsonl").read_text() == (second.folder / "metrics.jsonl").read_text()


@pytest.mark.parametrize(("keeps_best", "step"), [(True, 15), (False, 213)])
def test_keeps_the_best_model_or_the_last(keeps_best, step):
    outcome = runner("run", keeps_best).run()
    assert outcome.kept["step"] == step
    with open("run/model.safetensors", "rb") as file:
        assert torch.load(file)["1.num_batches_tracked"] == step
    rows = [json.loads(line) for line in Path("run/metrics.jsonl").read_text().splitlines()]
    assert rows[-1]["loss"] < rows[0]["loss"] / 10
    with Image.open("run/curves.png") as curves:
        assert curves.width > 500


@pytest.mark.parametrize("last", [0, 9, 16])
@pytest.mark.parametrize("crash", [False, True])
def test_a_resumed_run_is_bit_identical(last, crash):
    whole, stop = runner("whole", keeps_best=False), threading.Event()
    whole.run()

    def interrupt(step):
        if step == last and crash:
            raise KeyError
        if step == last:
            stop.set()

    if crash:
        with pytest.raises(KeyError):
            runner("parts", False, interrupt).run()
    else:
        assert runner("parts", False, interrupt).run(stop).step == last + 1
    resumed = runner("parts", keeps_best=False)
    assert resumed.run().finished
    assert_same_run(whole, resumed)


def test_a_loss_that_is_not_finite_keeps_the_last_good_state():
    with pytest.raises(InputError, match="finite"):
        runner("run", on_step=lambda step: float("nan") if step == 11 else None).run()
    resumed = runner("run")
    assert resumed.step == 10
    assert all(weight.isfinite().all() for weight in resumed.tasks.parameters())


def test_an_earlier_phases_best_does_not_outlive_it():
    run = runner("run")
    run.phases[2].task.steps += 100  # which lowers its accuracy
    assert run.run().kept["step"] == 15


def test_other_data_is_refused():
    runner("run", keeps_best=False).run()
    with pytest.raises(InputError, match="data has changed"):
        runner("run", data="other data")


def cut(path):
    Path(path).write_bytes(Path(path).read_bytes()[:5000])


def test_a_cut_checkpoint_gives_way_to_the_one_before(caplog):
    whole, stop = runner("whole"), threading.Event()
    whole.run()
    runner("parts", on_step=lambda step: stop.set() if step == 17 else None).run(stop)
    cut("parts/checkpoint.pt")
    resumed = runner("parts")
    assert resumed.step == 15 and "checkpoint.pt is damaged" in caplog.text
    resumed.run()
    assert_same_run(whole, resumed)
    cut("parts/checkpoint.pt"), cut("parts/checkpoint.earlier.pt")
    with pytest.raises(InputError, match="damaged"):
        runner("parts")


def test_a_full_disk_keeps_the_last_good_state():
    resource, whole = pytest.importorskip("resource"), runner("whole")
    whole.run()
    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(step):
        if step == 12:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))

    try:
        with pytest.raises(InputError, match=r"too large.*last good state.*`resume` and `out=parts`"):
            runner("parts", on_step=fill_disk).run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    resumed = runner("parts")
    assert resumed.step == 10
    resumed.run()
    assert_same_run(whole, resumed)


def test_running_out_of_memory_names_the_setting_to_lower():
    with pytest.raises(InputError, match="out of memory; lower `size`"):
        runner("run", on_step=lambda _: torch.empty(2**55)).run()


def test_tensorboard_has_each_row_once_after_a_resume():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    stop = threading.Event()
    runner("run", False, lambda step: stop.set() if step == 30 else None, tensorboard=True).run(stop)
    rows = runner("run", False, tensorboard=True).run().rows
    shown = events.EventAccumulator("run/tensorboard").Reload().Scalars("loss")
    assert [event.step for event in shown] == [row["step"] for row in rows]
    assert [event.value for event in shown] == pytest.approx([row["loss"] for row in rows])


def test_the_callers_random_state_is_left_alone():
    before = torch.get_rng_state()
    runner("run", keeps_best=False).run()
    assert torch.equal(before, torch.get_rng_state())


def test_a_folder_takes_one_process_at_a_time():
    with claim(Path("run"), True, "", RunConfig()), pytest.raises(InputError, match="Another process"):
        claim(Path("run"), True, "", RunConfig()).__enter__()


def test_runs_started_together_get_their_own_folders():
    with claim(None, False, "data", RunConfig()) as first, claim(None, False, "data", RunConfig()) as second:
        assert first != second


def test_phases_share_out_every_step():
    assert divide(10, [1, 1, 1]) == [3, 4, 3]
    assert divide(1, [0.9, 0.1]) == [1, 0]
