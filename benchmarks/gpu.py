"""Times training on a GPU: the paper recipe beside stock PyTorch, and FixMatch on WRN-28-2 beside semilearn's.

    python benchmarks/gpu.py [--peer PYTHON]

PYTHON has semilearn 0.3.2. Steps are queued without waiting, and timed until the GPU has finished them all.
"""

import argparse
import os
import tempfile
from pathlib import Path

import flat_speed
import speed
import torch
from timing import seconds

from tpn.cli.process import computing
from tpn.fewshot.plan import make_plan
from tpn.runner.device import pick_device


def step_seconds(step, steps, device):
    def run():
        for _ in range(steps):
            step()
        torch.zeros((), device=device).item()

    run()  # uploads the store, and lets cuDNN and the compiler choose their kernels
    return seconds(run) / steps


def print_table(title, times):
    print(f"\n| {title} | Step, ms | Time against tpn's |\n|---|---|---|")
    for name, step in times.items():
        print(f"| {name} | {1000 * step:.1f} | {step / times['tpn']:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument(
        "--batch", type=int, default=64, help="labelled images; there are seven times as many unlabelled"
    )
    parser.add_argument("--compile", action="store_true", help="also time the encoder under torch.compile")
    options = parser.parse_args()
    device, variants = pick_device(options.device), {"tpn": None, "tpn, float32": False}
    with tempfile.TemporaryDirectory() as scratch, computing():
        os.environ["TPN_CACHE"] = scratch
        photos = speed.noise(Path(scratch, "photos.npz"))
        plans = {
            name: make_plan("paper", {"data": photos, "mixed_precision": mixed}) for name, mixed in variants.items()
        }
        steps = {name: speed.tpn_jobs(plan, device)["train"] for name, plan in plans.items()}
        steps["stock"] = speed.stock_jobs(plans["tpn"], device)["train"]
        if options.compile:
            steps["tpn, compiled"] = speed.tpn_jobs(plans["tpn"], device)["train"]
            steps["tpn, compiled"].__self__.phases[0].task.model.encoder.compile(mode="reduce-overhead")
        print_table("TPN, paper", {name: step_seconds(step, options.steps, device) for name, step in steps.items()})

        data, sizes = flat_speed.noise(Path(scratch, "small.npz"), 32, 3), (options.batch, 7 * options.batch)
        settings = {"method": "fixmatch", "data": data, "labelled_batch": sizes[0], "unlabelled_batch": sizes[1]}
        runs = {
            name: flat_speed.runner("paper", settings | {"mixed_precision": on}, device)
            for name, on in variants.items()
        }
        times = {name: step_seconds(run.train_step, options.steps, device) for name, run in runs.items()}
        for use_cat in (True, False) if options.peer else ():
            peer = flat_speed.peer(options.peer, data, *sizes, use_cat, device, options.steps)
            times[f"semilearn, use_cat {use_cat}"] = [peer(), peer()][1]
        print_table("FixMatch, WRN-28-2", times)


if __name__ == "__main__":
    main()
