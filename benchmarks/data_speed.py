"""Times preparing data beside the usual ways, and builds and trains on a store of tieredImageNet's size.

python benchmarks/data_speed.py folder MINIIMAGENET    # class folders of small JPEGs
python benchmarks/data_speed.py photos                 # synthetic, 12 megapixels
python benchmarks/data_speed.py tiered                 # synthetic; needs 25 GB of temporary disk, and Linux
"""

import io
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image
from timing import command, seconds

from episodes.cards import all_cards
from episodes.catalog import open_store
from episodes.config import EpisodeShape
from episodes.sampler import EpisodeSampler
from episodes.splits import split_by_class

ROUNDS = 3


def picture(rng, width, height, grain):
    """Smooth shapes with some grain, which compress about as photos do."""
    shapes = Image.fromarray(rng.integers(30, 225, (12, 16, 3), np.uint8)).resize((width, height))
    return Image.fromarray(np.asarray(shapes) + rng.integers(grain, size=(height, width, 3), dtype=np.uint8))


def prepare(data):
    shutil.rmtree(Path(os.environ["TPN_CACHE"], "stores"), ignore_errors=True)
    return seconds(lambda: subprocess.run(command("tpn-data", "prepare", data), check=True, capture_output=True))


def compare(data, name, peer):
    ours, theirs = np.median([(prepare(data), seconds(peer)) for _ in range(ROUNDS)], axis=0)
    print(f"tpn-data prepare: {ours:.1f} s; {name}: {theirs:.1f} s; ratio {theirs / ours:.2f}")
    print(f"Opening the prepared store: {median(seconds(lambda: open_store(data)) for _ in range(ROUNDS)):.2f} s")


def folder(_, data):
    from torch.utils.data import DataLoader
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import ToTensor

    def one_pass():
        return sum(len(labels) for _, labels in DataLoader(ImageFolder(data, ToTensor()), 256, num_workers=2))

    compare(data, "one pass of ImageFolder with two workers", one_pass)


def photos(scratch):
    rng, files = (
        np.random.default_rng(0),
        [scratch / "photos" / str(index % 4) / f"{index}.jpg" for index in range(200)],
    )
    for index, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        if index < 4:
            picture(rng, 4000, 3000, grain=12).save(file, quality=90)
        else:
            shutil.copy(files[index % 4], file)
    print(f"{len(files)} photos of {files[0].stat().st_size / 1e6:.1f} MB")

    def in_full():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(
                pool.map(lambda file: Image.open(file).convert("RGB").resize((84, 84), Image.Resampling.LANCZOS), files)
            )

    compare(str(scratch / "photos"), "decoding in full and resizing, on every core", in_full)


def write_tiered(folder, share):
    card, rng, pngs = all_cards()["tieredimagenet"], np.random.default_rng(0), []
    for _ in range(3000):
        picture(rng, 84, 84, grain=1).quantize(16).convert("RGB").save(buffer := io.BytesIO(), "PNG")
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


def owned_gigabytes(process):
    """Anonymous memory of a process and its children: not the files that they map."""
    try:
        children = [
            pid for task in Path(f"/proc/{process}/task").iterdir() for pid in (task / "children").read_text().split()
        ]
        own = int(Path(f"/proc/{process}/status").read_text().split("RssAnon:")[1].split()[0]) * 1024 / 1e9
    except (OSError, IndexError):
        return 0
    return own + sum(map(owned_gigabytes, children))


def watch(name, *arguments):
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command(name, *arguments)) as process:
        while process.poll() is None:
            peak = max(peak, owned_gigabytes(process.pid))
            time.sleep(0.1)
    print(
        f"{name}: exit {process.returncode}, {time.perf_counter() - start:.0f} s, peak {peak:.2f} GB owned", flush=True
    )


def tiered(scratch):
    large, small = write_tiered(scratch / "large", 1), write_tiered(scratch / "small", 0.02)
    print(f"The largest input file has {Path(large, 'train_images_png.pkl').stat().st_size / 1e9:.2f} GB", flush=True)
    watch("tpn-data", "prepare", large)
    watch(
        "tpn-train",
        "--config",
        "paper",
        "--data",
        large,
        "--steps",
        20,
        "--validation_episodes",
        20,
        "--out",
        scratch / "run",
    )
    for data in (large, small):
        store = open_store(data)
        sampler = EpisodeSampler(split_by_class(store)["train"], EpisodeShape(5, 5, 15), seed=0)
        indices = median(seconds(lambda step=step, sampler=sampler: sampler.draw([step])) for step in range(1000))
        episodes = sampler.draw(range(1000, 1200))
        jobs = [partial(store.take, rows) for rows in np.hstack([episodes.support, episodes.queries])]
        first, again = (1e3 * median(map(seconds, jobs)) for _ in range(2))
        opening = seconds(lambda data=data: open_store(data))
        print(
            f"{len(store.labels)} images: opens in {opening:.2f} s;",
            f"indices {1e3 * indices:.2f} ms, pixels {first:.2f} ms at first and {again:.2f} ms from memory",
        )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (folder, photos, tiered)}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TPN_CACHE"] = scratch
        jobs[sys.argv[1]](Path(scratch), *sys.argv[2:])
