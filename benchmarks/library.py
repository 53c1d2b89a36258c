"""The same work as a program and as a command. Only the commands tune the allocator."""

import os
import shutil
import subprocess
import sys
from functools import partial

from benchmarks.synthetic import class_folders, noise
from benchmarks.timing import in_turns, print_table, run_command


def afresh(job, scratch):
    for file in (scratch / "embeddings").glob("*.sqlite"):
        file.unlink()
    shutil.rmtree(scratch / "runs", ignore_errors=True)
    job()


def run(options):
    os.environ["PYTHONPATH"] = os.getcwd()
    os.chdir(scratch := options.scratch)
    data = noise(scratch, 84, classes=50, each=300)
    class_folders(scratch / "examples", 5, 2, 640, 480), class_folders(scratch / "photos", 2, 200, 640, 480)
    run_command("tpn-train", "--data", data, "--steps", 2, "--out", "run")
    cases = [
        ("train('glyphs', steps=300", "tpn-train --steps 300"),
        (
            f"train({data!r}, config='paper', steps=60, validation_episodes=2",
            f"tpn-train --data {data} --config paper --steps 60 --validation_episodes 2",
        ),
        ("train('digits', method='dcc'", "tpn.flat --method dcc"),
        ("evaluate('run'", "tpn-eval --run run"),
        ("label_images('examples', 'photos', 'out.csv'", "tpn-predict --labelled examples --unlabelled photos"),
    ]
    rows = []
    for call, line in cases:
        program = partial(
            subprocess.run,
            [sys.executable, "-c", f"import tpn; tpn.{call}, device='cpu')"],
            check=True,
            capture_output=True,
        )
        library, command = in_turns(
            [partial(afresh, job, scratch) for job in (program, partial(run_command, *line.split()))], rounds=2
        )
        rows.append([line.replace(data, "DATA"), command, library / command])
    print_table(["Command", "Seconds", "The program's time against it"], rows)
