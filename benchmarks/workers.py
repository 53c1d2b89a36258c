"""The flat track's step on one one-core worker and on two."""

import os
import subprocess
import sys

import numpy as np

from benchmarks.synthetic import flat_runner, noise
from benchmarks.timing import print_table, seconds
from tpn.cli.process import computing
from tpn.processes import anyone, world

ROUNDS = 3


def step_seconds(runner, steps):
    return [seconds(lambda: (anyone(False), runner.train_step())) for _ in range(steps)]


def take_turns(colour, grey):
    """Under torchrun. While the first worker steps alone, the second waits."""
    fixmatch = {"data": colour, "method": "fixmatch", "labelled_batch": 16, "unlabelled_batch": 112}
    cases = {
        "FixMatch, WRN-28-2": ("paper", fixmatch, 1),
        "default DCC, colour": (None, {"data": colour}, 6),
        "default DCC, grey": (None, {"data": grey}, 10),
    }
    alone, rows = {name: flat_runner(recipe, settings) for name, (recipe, settings, _) in cases.items()}, []
    with computing():
        for name, (recipe, settings, steps) in cases.items():
            pairs = [flat_runner(recipe, settings | {"network": {"shared_statistics": on}}) for on in (True, False)]
            solo, times = alone.pop(name), []
            for _ in range(ROUNDS):
                count, world.count = world.count, 1
                mine = step_seconds(solo, steps) if world.is_main else [1] * steps
                world.count = count
                anyone(False)
                times += zip(mine, *(step_seconds(pair, steps) for pair in pairs), strict=True)
            one, shared, own = np.median(times, axis=0)
            rows.append([name, 1000 * one, one / shared, one / own])
        if world.is_main:
            print_table(["Recipe", "One worker, ms a step", "Speed-up of two", "Without shared statistics"], rows)


def run(options):
    files = noise(options.scratch, 32), noise(options.scratch, 28, 1)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    subprocess.run([*launch, "-m", __name__, *files], env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)


if __name__ == "__main__":
    take_turns(*sys.argv[1:])
