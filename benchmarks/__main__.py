"""Runs the benchmarks, each in a process and a cache of its own, and prints the tables of benchmarks/README.md.

    python -m benchmarks [NAME...] [--miniimagenet FOLDER] [--photos FOLDER...]

The peers must be installed: pip install easyfsl==1.5.0 semilearn==0.3.2 "ruamel.yaml<0.18"
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import run_benchmark

USUAL = (
    "commands library steps heads networks methods functions paper fixmatch workers estimator review_page prepare "
    "reading"
)
ON_PHOTOS = "embedding labelling"
WHEN_NAMED = "memory tiered gpu"  # long, 35 GB of disk, and a GPU


def main():
    names = " ".join([USUAL, ON_PHOTOS, WHEN_NAMED]).split()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.formatter_class = argparse.RawTextHelpFormatter
    parser.add_argument("names", nargs="*", help=f"Of {', '.join(names)}. By default all but the last three.")
    parser.add_argument(
        "--miniimagenet", help="Its class folders, for paper and the data layer. By default synthetic images."
    )
    parser.add_argument("--photos", nargs="+", help=f"Folders of class folders, for {' and '.join(ON_PHOTOS.split())}.")
    parser.add_argument(
        "--labs", nargs=2, help="Two folders of the same classes from different sources, for labelling."
    )
    options, failed = parser.parse_args(), []
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no benchmark {min(unknown)}")
    if set(options.names) & set(ON_PHOTOS.split()) and not options.photos:
        parser.error("give --photos")
    for name in options.names or USUAL.split() + ON_PHOTOS.split() * bool(options.photos):
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TPN_CACHE"], options.scratch = scratch, Path(scratch)
            process = multiprocessing.get_context("spawn").Process(target=run_benchmark, args=(name, options))
            process.start()
            process.join()
        failed += [name] * bool(process.exitcode)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
