"""Runs that are killed at random moments. `TPN_TEST_KILLS=50` is the full trial."""

import multiprocessing
import os
import random
import sys
import time
from pathlib import Path

import pytest

from tests.helpers import assert_same_run, save_arrays, wait_for_rows

KILLS = int(os.environ.get("TPN_TEST_KILLS", 2))
STEPS = 8 * KILLS
RUN = """
import importlib, os
from tpn.runner import loop, record
os.chdir(folder), os.environ.update(environment)
loop.CHECKPOINT_SECONDS = 0  # most kills then land in a save
record.Record.curves = lambda *_: None
importlib.import_module(module).main(flags)
"""
TRACKS = {
    "tpn.cli.train": "--config photos --way 2 --shot 1 --query 2 --validation_episodes 5",
    "tpn.cli.flat": "--method freematch --config photos --network.width 8 --labels 24 --unlabelled_batch 8",
}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a fork server, to import torch only once")
@pytest.mark.parametrize("module", TRACKS)
def test_a_killed_run_ends_like_one_left_alone(module):
    context, rng = multiprocessing.get_context("forkserver"), random.Random(0)
    context.set_forkserver_preload([*TRACKS, "tpn.fewshot.train", "tpn.flat.train"])
    data = save_arrays("data.npz", classes=12, each=6, channels=3)

    def start(out):
        flags = f"{TRACKS[module]} --data {data} --steps {STEPS} --validate_every 5 --device cpu --out {out} --resume"
        names = {"module": module, "flags": flags.split(), "folder": os.getcwd(), "environment": dict(os.environ)}
        process = context.Process(target=exec, args=(RUN, names))
        process.start()
        return process

    began = time.monotonic()
    start("whole").join()
    step_seconds = (time.monotonic() - began) / STEPS
    rows = len(Path("whole/metrics.jsonl").read_text().splitlines())
    for kill in range(KILLS):
        process = start("parts")
        wait_for_rows("parts", (rows - 4) * kill // KILLS, process)
        time.sleep(rng.uniform(0, min(step_seconds, 0.1)))
        assert process.is_alive()
        process.kill(), process.join()
    start("parts").join()
    assert_same_run("whole", "parts")
    assert not list(Path("parts").glob(".[0-9]*"))
