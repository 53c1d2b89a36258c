"""Times the flat track's default step on one one-core worker and on two, and watches memory over a long run.

python benchmarks/scaling.py workers
python benchmarks/scaling.py memory [--steps 100000]    (Linux only)
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from flat_speed import noise, runner
from timing import seconds

from tpn.cli.process import computing
from tpn.processes import anyone, world

ROUNDS, STEPS = 4, 8


def step_seconds(run):
    return [seconds(lambda: (anyone(False), run.train_step())) for _ in range(STEPS)]


def take_turns(files):
    """Under torchrun. While the first worker steps alone, the second waits."""
    alone = [runner(None, {"data": file}) for file in files]
    with computing():
        for file, solo in zip(files, alone, strict=True):
            pair, times = runner(None, {"data": file}), []
            for _ in range(ROUNDS):
                count, world.count = world.count, 1
                mine = step_seconds(solo) if world.is_main else [1] * STEPS
                world.count = count
                anyone(False)
                times += zip(mine, step_seconds(pair), strict=True)
            one, two = 1000 * np.median(times, axis=0)
            if world.is_main:
                print(f"| DCC, {Path(file).stem} | {one:.0f} | {two:.0f} | {one / two:.2f} |", flush=True)


def workers(scratch):
    files = noise(scratch / "colour.npz", 32, 3), noise(scratch / "grey.npz", 28, 1)
    print("| Default recipe | One worker, ms a step | Two | Speed-up |\n|---|---|---|---|", flush=True)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    subprocess.run(
        [*launch, __file__, "workers", "--files", *files], env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True
    )


def memory(steps):
    """The smallest network that uses the whole runner: Muon, averaged weights, validation, checkpoints and curves."""
    sizes = {"labelled_batch": 2, "unlabelled_batch": 2, "network": {"width": 2}, "strong": {"randaugment": 0}}
    run, used = runner(None, {"method": "entropy", "steps": steps, "validate_every": steps // 20} | sizes), {}
    step = run.train_step

    def watched_step():
        if (run.step + 1) % (steps // 10) == 0:
            used[run.step + 1] = int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6
        return step()

    run.train_step = watched_step
    with computing():
        run.run()
    print("| Step | Resident MB |\n|---|---|", *(f"| {step} | {size:.0f} |" for step, size in used.items()), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["workers", "memory"])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--files", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.files:
        return take_turns(options.files)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TPN_CACHE"] = scratch
        return workers(Path(scratch)) if options.what == "workers" else memory(options.steps)


if __name__ == "__main__":
    main()
