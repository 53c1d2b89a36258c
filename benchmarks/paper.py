"""The paper recipe's training step and the whole of tpn-eval, beside stock PyTorch.

Episodes are 5-way 5-shot with 15 queries, at 84 px. Each contender has a process of its own, and they take turns.
"""

import itertools
import multiprocessing
import shutil
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.footprint import gigabytes
from benchmarks.synthetic import noise, run_folder
from benchmarks.timing import print_table, run_command, seconds
from tpn.cli.process import keep_freed_memory
from tpn.fewshot.plan import make_plan

CONTENDERS = ("tpn", "stock", "stock, allocator tuned")
WARM_UP, ROUNDS = 3, 15


def tpn_jobs(plan, device="cpu"):
    import torch

    from tpn.fewshot.train import make_runner

    return {"train": make_runner(plan, run_folder(), torch.device(device)).train_step}


def stock_jobs(plan, device="cpu"):
    import torch

    from benchmarks.stock import StockTPN

    model, numbers = StockTPN().to(device), itertools.count()
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)

    def scores_and_labels():
        episode = plan.samplers[0].draw(next(numbers))
        images = plan.store.images[np.hstack([episode.support, episode.queries])[0]]
        labels = torch.from_numpy(np.hstack([episode.support_labels, episode.query_labels])[0]).to(device)
        images = torch.from_numpy(images).to(device).permute(0, 3, 1, 2).float()
        return model(images, labels[:25], 5, bool(plan.config.mixed_precision)), labels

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
    """Peak resident memory, libraries included, less the store's mapped pages."""
    store = Path("/proc/self/smaps").read_text("utf-8").split("images.u8")[1].split("Rss:")[1].split()[0]
    return 1000 * gigabytes("self", "VmHWM") - int(store) * 1024 / 1e6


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


def data_for(options):
    split = np.repeat(["train", "val", "test"], [10, 5, 20]).repeat(600)
    return options.miniimagenet or noise(options.scratch, 84, classes=35, split=split)


def time_training(pipes):
    times = np.median([[ask(pipe, "train") for pipe in pipes.values()] for _ in range(WARM_UP + ROUNDS)][WARM_UP:], 0)
    rows = [[name, step, step / times[0], ask(pipes[name], "memory")] for name, step in zip(pipes, times, strict=True)]
    print_table(["Training step", "Seconds", "Time against tpn's", "Peak MB beside the store"], rows)


def time_evaluation(stock, data, scratch):
    flags, rows = ["--config", "paper", "--steps", 20, "--validation_episodes", 2, "--out", scratch / "run"], []
    run_command("tpn-train", "--data", data, *flags)
    for episodes in (600, 10_000):
        shutil.rmtree(scratch / "embeddings", ignore_errors=True)
        samples = [ask(stock, "test") for _ in range(4)]
        ours = seconds(partial(run_command, "tpn-eval", "--run", scratch / "run", "--episodes", episodes))
        each = median(samples + [ask(stock, "test") for _ in range(4)])
        rows.append([f"{episodes:,}", ours, each, each * episodes / ours])
    print_table(["Episodes on 12,000 images", "The whole of tpn-eval, s", "Stock, s an episode", "Speed-up"], rows)


def run(options):
    data, context, pipes = data_for(options), multiprocessing.get_context("spawn"), {}
    make_plan("paper", {"data": data})  # prepares the store
    for name in CONTENDERS:
        pipes[name], theirs = context.Pipe()
        context.Process(target=serve, args=(name, data, theirs), daemon=True).start()
    time_training(pipes)
    time_evaluation(pipes["stock"], data, options.scratch)
    for pipe in pipes.values():
        pipe.send("stop")
