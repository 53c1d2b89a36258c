"""Times the flat track's step on one one-core worker and on two, and watches memory over a long run.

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

ROUNDS = 3


def step_seconds(run, steps):
    return [seconds(lambda: (anyone(False), run.train_step())) for _ in range(steps)]


def take_turns(colour, grey):
    """Under torchrun. While the first worker steps alone, the second waits."""
    cases = {
        "default DCC, colour": (None, {"data": colour}, 6),
        "default DCC, grey": (None, {"data": grey}, 10),
        "FixMatch, paper": ("paper", {"data": colour, "method": "fixmatch"}, 1),
    }
    alone = {name: runner(recipe, settings) for name, (recipe, settings, _) in cases.items()}
    with computing():
        for name, (recipe, settings, steps) in cases.items():
            pairs = [runner(recipe, settings | {"network": {"shared_statistics": on}}) for on in (True, False)]
            solo, times = alone.pop(name), []
            for _ in range(ROUNDS):
                count, world.count = world.count, 1
                mine = step_seconds(solo, steps) if world.is_main else [1] * steps
                world.count = count
                anyone(False)
                times += zip(mine, *(step_seconds(pair, steps) for pair in pairs), strict=True)
            one, shared, own = np.median(times, axis=0)
            if world.is_main:
                print(f"| {name} | {1000 * one:.0f} | {one / shared:.2f} | {one / own:.2f} |", flush=True)


def workers(scratch):
    files = noise(scratch / "colour.npz", 32, 3), noise(scratch / "grey.npz", 28, 1)
    print(
        "| Recipe | One worker, ms a step | Speed-up of two | Without shared statistics |\n|---|---|---|---|",
        flush=True,
    )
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
        return take_turns(*options.files)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TPN_CACHE"] = scratch
        return workers(Path(scratch)) if options.what == "workers" else memory(options.steps)


if __name__ == "__main__":
    main()
