"""Times FixMatch on WRN-28-2 beside semilearn's, and augmentation's share of a step, on a CPU.

    python benchmarks/flat_speed.py --peer PYTHON

PYTHON has semilearn 0.3.2. The contenders take turns. The peer augments in its own process, without loader workers,
which would work during the others' turns.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from timing import seconds

from tpn.cli.process import keep_freed_memory
from tpn.flat.plan import make_plan
from tpn.flat.train import make_method, make_runner
from tpn.runner.task import Step


def noise(path, size, channels):
    images = np.random.default_rng(0).integers(256, size=(6000, size, size, channels), dtype=np.uint8)
    np.savez(path, images=images, labels=np.arange(6000) % 10)
    return str(path)


def runner(recipe, settings, device="cpu"):
    plan = make_plan(recipe, settings | {"mirror": True})
    return make_runner(
        plan, make_method(plan), Path(tempfile.mkdtemp(dir=os.environ["TPN_CACHE"])), torch.device(device)
    )


def augmentation(run):
    batch = run.phases[0].task.batch(Step(run.step, 0))
    return batch.labelled(), batch.weak(), batch.strong()


def peer(python, *arguments):
    command = [python, "-W", "ignore", Path(__file__).with_name("semilearn_peer.py"), *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def step():
        time.sleep(0.1)  # the last contender's threads spin for a moment
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return step


def medians(jobs, rounds):
    return np.median([[job() for job in jobs] for _ in range(rounds + 1)][1:], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", required=True)
    parser.add_argument(
        "--batch", type=int, default=16, help="labelled images; there are seven times as many unlabelled"
    )
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TPN_CACHE"] = scratch
        colour, grey = noise(Path(scratch, "colour.npz"), 32, 3), noise(Path(scratch, "grey.npz"), 28, 1)
        sizes = {"labelled_batch": options.batch, "unlabelled_batch": 7 * options.batch}
        ours = runner("paper", {"method": "fixmatch", "data": colour} | sizes)
        jobs = {"tpn": lambda: seconds(ours.train_step)}
        for use_cat in (True, False):
            jobs[f"semilearn, use_cat {use_cat}"] = peer(options.peer, colour, *sizes.values(), use_cat)
        times = medians(jobs.values(), options.rounds)
        print("| FixMatch, WRN-28-2 | Images a second | Time against tpn's |\n|---|---|---|")
        for name, step in zip(jobs, times, strict=True):
            print(f"| {name} | {8 * options.batch / step:.0f} | {step / times[0]:.2f} |")
        print("\n| Recipe | Step, ms | Augmentation |\n|---|---|---|")
        defaults = {name: runner(None, {"data": data}) for name, data in (("DCC, grey", grey), ("DCC, colour", colour))}
        for name, run in (defaults | {"FixMatch, paper": ours}).items():
            jobs = [lambda run=run: seconds(run.train_step), lambda run=run: seconds(lambda: augmentation(run))]
            step, augment = medians(jobs, 2 if run is ours else 20)
            print(f"| {name} | {1000 * step:.0f} | {augment / step:.1%} |")


if __name__ == "__main__":
    main()
