"""A training step of each recipe, beside the same step on PyTorch's own operators in float32 and under autocast.

All have channels-last input and the tuned allocator. For `paper`, the peer is TPN in plain `torch.nn` too.
"""

import torch

from benchmarks import paper
from benchmarks.arithmetic import plain
from benchmarks.synthetic import flat_runner, noise
from benchmarks.timing import in_turns, print_table
from tpn.cli.process import keep_freed_memory
from tpn.fewshot.plan import make_plan
from tpn.runner.device import has_bfloat16

FEWSHOT = {"paper": (84, 3), "photos": (84, 3), "photos-long": (84, 3), "thumbnails-long": (32, 3), "small": (28, 1)}
FLAT = {"grey": (28, 1), "grey-long": (28, 1), "photos": (32, 3), "photos-long": (32, 3), "photos-large": (32, 3)}
ROUNDS = 15


def row(title, step_for, more_peers=()):
    """`step_for(mixed)` gives a training step. Peers are listed in float32 and then under autocast."""
    precisions = [False, True][: 1 + has_bfloat16(torch.device("cpu"))]
    ours = [step_for(mixed) for mixed in precisions]
    jobs = [*ours, *map(plain, ours), *more_peers[: len(precisions)]]
    times = 1000 * in_turns(jobs, ROUNDS, warm_up=3).reshape(-1, len(precisions))
    return [title, times[0, 0], times[1:, 0].min() / times[0, 0], times[0, -1], times[1:].min() / times[0, -1]]


def run(options):
    keep_freed_memory()
    rows = []
    for name, shape in FEWSHOT.items():
        settings = {"data": noise(options.scratch, *shape, 50, 40)}
        plans = {mixed: make_plan(name, settings | {"mixed_precision": mixed}) for mixed in (False, True)}
        stock = [paper.stock_jobs(plans[mixed])["train"] for mixed in plans] if name == "paper" else []
        rows.append(row(name, lambda mixed, plans=plans: paper.tpn_jobs(plans[mixed])["train"], stock))
    for name, shape in FLAT.items():
        settings = {"data": noise(options.scratch, *shape)}
        rows.append(
            row(
                f"flat {name}",
                lambda mixed, name=name, settings=settings: (
                    flat_runner(name, settings | {"mixed_precision": mixed}).train_step
                ),
            )
        )
    print_table(["Recipe", "float32, ms", "Over plain float32", "Fastest here, ms", "Over the fastest plain"], rows)
