"""FixMatch on WRN-28-2 beside semilearn's, with 16 + 112 images a step and augmentation included.

The peer has a process of its own, and no loader workers, which would work during the others' turns.
"""

import subprocess
import sys
import time

import numpy as np

from benchmarks.synthetic import flat_runner, noise
from benchmarks.timing import print_table, seconds
from tpn.cli.process import keep_freed_memory

BATCHES, ROUNDS = {"labelled_batch": 16, "unlabelled_batch": 112}, 4


def peer(*arguments):
    """A function that has semilearn take a step, and gives its seconds."""
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.semilearn_peer", *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def step():
        time.sleep(0.1)  # the last contender's threads spin for a moment
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return step


def run(options):
    keep_freed_memory()
    data = noise(options.scratch, 32)
    ours = flat_runner("paper", {"method": "fixmatch", "data": data} | BATCHES)
    jobs = {"tpn": lambda: seconds(ours.train_step)}
    jobs |= {f"semilearn, use_cat {on}": peer(data, *BATCHES.values(), on) for on in (True, False)}
    times = np.median([[job() for job in jobs.values()] for _ in range(1 + ROUNDS)][1:], axis=0)
    rows = [[name, sum(BATCHES.values()) / step, step / times[0]] for name, step in zip(jobs, times, strict=True)]
    print_table(["", "Images a second", "Time against tpn's"], rows)
