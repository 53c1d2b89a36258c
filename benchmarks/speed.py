"""Times the paper recipe's training step and the whole of tpn-eval beside stock PyTorch, on a CPU.

    python benchmarks/speed.py [--data MINIIMAGENET]

Episodes are 5-way 5-shot with 15 queries, at 84 px. With no --data the images are noise, 12,000 of them in the test
split. Each contender has a process of its own, and they take turns, so that a machine's slow minutes fall on all alike.
"""

import argparse
import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from timing import command, seconds

from tpn.cli.process import keep_freed_memory
from tpn.fewshot.plan import make_plan

CONTENDERS = ("tpn", "stock", "stock, allocator tuned")
WARM_UP = 3


def tpn_jobs(plan, device="cpu"):
    import torch

    from tpn.fewshot.train import make_runner

    return {
        "train": make_runner(plan, Path(tempfile.mkdtemp(dir=os.environ["TPN_CACHE"])), torch.device(device)).train_step
    }


def stock_jobs(plan, device="cpu"):
    import torch
    from stock import StockTPN

    model, numbers = StockTPN().to(device), itertools.count()
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)

    def scores_and_labels():
        episode = plan.samplers[0].draw([next(numbers)])
        images = plan.store.images[np.hstack([episode.support, episode.queries])[0]]
        labels = torch.from_numpy(np.hstack([episode.support_labels, episode.query_labels])[0]).to(device)
        return model(torch.from_numpy(images).to(device).permute(0, 3, 1, 2).float(), labels[:25], 5), labels

    def train():
        model.train().zero_grad()
        torch.nn.functional.cross_entropy(*scores_and_labels()).backward()
        optimiser.step()

    @torch.no_grad()
    def test():
        model.eval()
        scores_and_labels()

    return {"train": train, "test": test}


def megabytes_beside_store():
    """Peak resident memory, libraries included, less the store's mapped pages. Linux only."""
    if sys.platform != "linux":
        return float("nan")
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    store = Path("/proc/self/smaps").read_text().split("images.u8")[1].split("Rss:")[1].split()[0]
    return (int(peak) - int(store)) * 1024 / 1e6


def serve(name, data, pipe):
    if name != "stock":
        keep_freed_memory()
    jobs = (tpn_jobs if name == "tpn" else stock_jobs)(make_plan("paper", {"data": data}))
    while (job := pipe.recv()) != "stop":
        pipe.send(megabytes_beside_store() if job == "memory" else seconds(jobs[job]))


def ask(pipe, job):
    time.sleep(0.1)  # the last contender's threads spin for a moment
    pipe.send(job)
    return pipe.recv()


def run_command(name, *arguments):
    subprocess.run(command(name, *arguments), check=True, capture_output=True)


def noise(path):
    split = np.repeat(["train", "val", "test"], [10, 5, 20]).repeat(600)
    images = np.random.default_rng(0).integers(256, size=(len(split), 84, 84, 3), dtype=np.uint8)
    np.savez(path, images=images, labels=np.arange(len(split)) // 600, split=split)
    return str(path)


def time_training(pipes, rounds):
    times = np.array([[ask(pipe, "train") for pipe in pipes.values()] for _ in range(WARM_UP + rounds)])
    medians = np.median(times[WARM_UP:], axis=0)
    print("| Training step | Seconds | Times tpn's | Peak MB beside the store |\n|---|---|---|---|")
    for (name, pipe), step in zip(pipes.items(), medians, strict=True):
        print(f"| {name} | {step:.3f} | {step / medians[0]:.2f} | {ask(pipe, 'memory'):.0f} |", flush=True)


def time_evaluation(stock, data, scratch):
    run = scratch / "run"
    run_command(
        "tpn-train", "--config", "paper", "--data", data, "--steps", 20, "--validation_episodes", 2, "--out", run
    )
    print("\n| Episodes | tpn-eval, seconds | Stock, seconds an episode | Speed-up |\n|---|---|---|---|")
    for episodes in (600, 10_000):
        shutil.rmtree(scratch / "features", ignore_errors=True)
        samples = [ask(stock, "test") for _ in range(8)]
        ours = seconds(lambda episodes=episodes: run_command("tpn-eval", "--run", run, "--episodes", episodes))
        each = median(samples + [ask(stock, "test") for _ in range(8)])
        print(f"| {episodes} | {ours:.1f} | {each:.3f} | {each * episodes / ours:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data")
    parser.add_argument("--rounds", type=int, default=30, help="training steps to time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TPN_CACHE"] = scratch
        data = options.data or noise(Path(scratch, "noise.npz"))
        make_plan("paper", {"data": data})  # prepares the store
        context, pipes = multiprocessing.get_context("spawn"), {}
        for name in CONTENDERS:
            pipes[name], theirs = context.Pipe()
            context.Process(target=serve, args=(name, data, theirs), daemon=True).start()
        time_training(pipes, options.rounds)
        time_evaluation(pipes["stock"], data, Path(scratch))
        for pipe in pipes.values():
            pipe.send("stop")


if __name__ == "__main__":
    main()
