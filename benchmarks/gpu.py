"""Training on a GPU: the paper recipe beside stock PyTorch, and FixMatch on WRN-28-2 beside semilearn's.

Steps are queued without waiting, and timed until the GPU has finished them all.
"""

import torch

from benchmarks import fixmatch, paper
from benchmarks.synthetic import flat_runner, noise
from benchmarks.timing import in_turns, print_table
from tpn.cli.process import computing
from tpn.fewshot.plan import make_plan
from tpn.runner.device import pick_device

STEPS, BATCHES = 50, {"labelled_batch": 64, "unlabelled_batch": 448}
PRECISIONS = {"tpn": {"mixed_precision": True}, "tpn, float32": {"mixed_precision": False}}


def step_seconds(step, device):
    def queue():
        for _ in range(STEPS):
            step()
        torch.zeros((), device=device).item()

    return in_turns([queue], rounds=1)[0] / STEPS


def report(title, times):
    rows = [[name, 1000 * step, step / times["tpn"]] for name, step in times.items()]
    print_table([title, "Step, ms", "Time against tpn's"], rows)


def run(options, device="cuda"):
    device, photos, small = pick_device(device), paper.data_for(options), noise(options.scratch, 32)
    with computing():
        plans = {name: make_plan("paper", {"data": photos} | mixed) for name, mixed in PRECISIONS.items()}
        steps = {name: paper.tpn_jobs(plan, device)["train"] for name, plan in plans.items()}
        steps["stock"] = paper.stock_jobs(plans["tpn"], device)["train"]
        steps["tpn, compiled"] = paper.tpn_jobs(plans["tpn"], device)["train"]
        steps["tpn, compiled"].__self__.phases[0].task.model.encoder.network.compile(mode="reduce-overhead")
        report("TPN, paper", {name: step_seconds(step, device) for name, step in steps.items()})

        settings = {"method": "fixmatch", "data": small} | BATCHES
        runners = {name: flat_runner("paper", settings | mixed, device) for name, mixed in PRECISIONS.items()}
        times = {name: step_seconds(runner.train_step, device) for name, runner in runners.items()}
        for use_cat in (True, False):
            peer = fixmatch.peer(small, *BATCHES.values(), use_cat, device, STEPS)
            times[f"semilearn, use_cat {use_cat}"] = [peer(), peer()][1]
        report("FixMatch, WRN-28-2", times)
