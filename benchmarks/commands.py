"""Whole commands, beside starting Python and importing torch."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.synthetic import class_folders, noise
from benchmarks.timing import in_turns, print_table, run_command, seconds

COMMANDS = ("tpn-train", "tpn-eval", "tpn.flat", "tpn-predict", "tpn-label", "tpn-data")


def jobs(scratch):
    """In order: later ones use what earlier ones made."""
    yield "tpn-data list", "tpn-data list"
    for classes in (20, 1000):
        data = Path(noise(scratch, 28, 1, classes, each=20)).name
        yield f"tpn-data prepare, {classes} classes of 20 at 28 px", f"tpn-data prepare {data}"
        yield "tpn-data info on that", f"tpn-data info {data}"
        yield "tpn-train on that, 1 step", f"tpn-train --data {data} --steps 1"
        yield "tpn-eval on that, 600 episodes", "tpn-eval"
        yield "tpn.flat on that, 1 step", f"tpn.flat --data {data} --steps 1"
    class_folders(scratch / "examples", 5, 2, 640, 480), class_folders(scratch / "photos", 2, 20, 640, 480)
    predict = "tpn-predict --labelled examples --unlabelled photos"
    yield "tpn-predict, 50 new photos", predict
    yield "tpn-predict, the same again", predict


def run(options):
    os.environ["PYTHONPATH"] = os.getcwd()
    os.chdir(options.scratch)
    rows = []
    for name in COMMANDS:
        answers = partial(run_command, name, "--help"), partial(run_command, name, "--mistyped", status=2)
        rows.append([name, *in_turns(answers)])
    print_table(["Command", "--help, s", "A mistyped flag, s"], rows)
    floor = partial(subprocess.run, [sys.executable, "-c", "import torch"], check=True)
    rows = [[title, seconds(partial(run_command, *line.split()))] for title, line in jobs(options.scratch)]
    print_table(["Command", "Seconds"], [*rows, ["only importing torch", *in_turns([floor])]])
