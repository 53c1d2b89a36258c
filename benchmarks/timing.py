"""Timing and reporting. Imports no torch."""

import importlib
import subprocess
import sys
import time
import warnings

import numpy as np

from tpn.report.tables import markdown_table

MODULES = {
    "tpn-train": "train",
    "tpn-eval": "evaluate",
    "tpn-predict": "predict",
    "tpn-label": "label",
    "tpn-data": "data",
}


def run_benchmark(name, options):
    warnings.simplefilter("ignore")  # the peers'
    importlib.import_module(f"benchmarks.{name}").run(options)


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def in_turns(jobs, rounds=3, warm_up=1):
    """Each job's median seconds. They take turns, so that a machine's slow minutes fall on all alike."""
    return np.median([[seconds(job) for job in jobs] for _ in range(warm_up + rounds)][warm_up:], axis=0)


def command_line(name, *arguments):
    """One of the package's commands, as its entry point starts it."""
    start = ["-m", name] if name == "tpn.flat" else ["-c", f"from tpn.cli.{MODULES[name]} import main; main()"]
    return [sys.executable, *start, *map(str, arguments), "--device", "cpu"]


def run_command(name, *arguments, status=0):
    done = subprocess.run(command_line(name, *arguments), capture_output=True, text=True)
    assert done.returncode == status, done.stderr


def print_table(header, rows):
    """Numbers get three significant digits."""
    cells = ([f"{float(f'{cell:.3g}'):,g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)
    print(f"\n{markdown_table(header, cells)}", flush=True)
