"""Building, and training on, a synthetic store of tieredImageNet's size. Needs 35 GB of temporary disk."""

import io
import pickle
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.footprint import peak_gigabytes
from benchmarks.synthetic import picture
from benchmarks.timing import command_line, print_table, seconds
from episodes.cards import all_cards
from episodes.catalog import open_store
from episodes.config import EpisodeShape
from episodes.sampling.sampler import EpisodeSampler
from episodes.splits import split_by_class


def write_tiered(folder, share):
    card, rng, pngs = all_cards()["tieredimagenet"], np.random.default_rng(0), []
    for _ in range(3000):
        picture(rng, 84, 84, grain=30).save(buffer := io.BytesIO(), "PNG")
        pngs.append(buffer.getvalue())
    folder.mkdir()
    for place, (split, count) in enumerate(card.images.items()):
        count, words = round(count * share), card.words[split]
        labels = {"label_specific": np.arange(count) * len(words) // count, "label_specific_str": words}
        (folder / f"{split}_labels.pkl").write_bytes(pickle.dumps(labels))
        with (folder / f"{split}_images_png.pkl").open("wb") as file:
            pickle.dump(
                [np.frombuffer(pngs[1000 * place + row % 1000], np.uint8)[:, None] for row in range(count)], file
            )
    return str(folder)


def watch(name, *arguments):
    """Anonymous memory only: not the files that the processes map."""
    start = time.perf_counter()
    with subprocess.Popen(command_line(name, *arguments), stdout=subprocess.DEVNULL) as process:
        peak = peak_gigabytes(process.pid, lambda: process.poll() is None, "RssAnon")
    assert not process.returncode
    return [name, time.perf_counter() - start, peak]


def drawing(data):
    store = open_store(data)
    sampler = EpisodeSampler(split_by_class(store)["train"], EpisodeShape(), seed=0)
    indices = [partial(sampler.draw, step) for step in range(1000)]
    pixels = [partial(store.take, rows) for rows in sampler.draw(range(1000, 1200)).rows]
    return [f"{len(store.labels):,} images", *(1e3 * median(map(seconds, jobs)) for jobs in (indices, pixels, pixels))]


def run(options):
    large, small = write_tiered(options.scratch / "large", 1), write_tiered(options.scratch / "small", 0.02)
    print(f"\nThe largest input file has {Path(large, 'train_images_png.pkl').stat().st_size / 1e9:.2f} GB.")
    flags = ["--config", "paper", "--steps", 20, "--validation_episodes", 20, "--out", options.scratch / "run"]
    rows = [watch("tpn-data", "prepare", large), watch("tpn-train", "--data", large, *flags)]
    print_table(["Command", "Seconds", "Peak GB owned"], rows)
    print_table(["Drawing one episode, ms", "Indices", "Pixels at first", "Pixels again"], map(drawing, (large, small)))
