"""Finding a moved table's files, and finding near-duplicates, as the data grows."""

from functools import partial

import numpy as np

from benchmarks.synthetic import class_folders
from benchmarks.timing import print_table, run_command, seconds
from episodes.catalog import open_store
from episodes.duplicates import find_groups, sketch
from episodes.sources.labelled_files import list_table


def moved_table(folder, rows):
    """Every folder has the same 100 names, and the table has another machine's paths."""
    names = [f"trip{row // 100}/IMG_{row % 100}.jpg" for row in range(rows)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / "t.csv").write_text("path,label\n" + "".join(f"D:/old/{name},{len(name)}\n" for name in names))
    return [f"{rows:,}", seconds(partial(list_table, folder / "t.csv"))]


def run(options):
    print_table(["Rows", "Seconds"], [moved_table(options.scratch / str(n), n) for n in (900, 9000, 100_000)])
    data = options.miniimagenet or class_folders(options.scratch / "images", 100, 600, 84, 84)
    whole, store = seconds(partial(run_command, "tpn-data", "prepare", data)), open_store(data)
    sketches = sketch(store.images)
    times = [seconds(partial(sketch, store.images)), seconds(partial(find_groups, sketches, store.labels))]
    more = np.random.default_rng(0).integers(-127, 128, (10 * len(sketches), 64), np.int8)
    row = [whole, *times, f"{sum(times) / (whole - times[0]):.0%}", seconds(partial(find_groups, more, more[:, 1] * 0))]
    print_table(["Preparing 60,000, s", "Sketches in that", "Grouping", "Both add", "Grouping 600,000"], [row])
