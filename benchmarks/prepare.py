"""The whole of `tpn-data prepare`, beside the usual ways to read the same files."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from PIL import Image
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import ToTensor

from benchmarks.synthetic import class_folders
from benchmarks.timing import print_table, run_command, seconds
from episodes.catalog import open_store
from episodes.reading.walk import image_files

ROUNDS = 3


def one_pass(data):
    loader = DataLoader(ImageFolder(data, ToTensor()), 256, num_workers=2, multiprocessing_context="fork")
    return sum(len(labels) for _, labels in loader)


def in_full(data):
    def shrink(file):
        return Image.open(file).convert("RGB").resize((84, 84), Image.Resampling.LANCZOS)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(shrink, image_files(data)))


def row(title, data, name, peer, scratch):
    times = []
    for number in range(ROUNDS):
        os.environ["TPN_CACHE"] = str(scratch / f"{peer.__name__}-{number}")
        times.append([seconds(job) for job in (partial(run_command, "tpn-data", "prepare", data), partial(peer, data))])
    ours, theirs = np.median(times, axis=0)
    return [title, ours, name, theirs / ours, seconds(partial(open_store, data))]


def run(options):
    small = options.miniimagenet or class_folders(options.scratch / "small", 100, 600, 84, 84)
    large = class_folders(options.scratch / "large" / "0", 2, 2, 4000, 3000)
    for number in range(1, 25):
        shutil.copytree(large, options.scratch / "large" / str(number))
    rows = [
        row("60,000 JPEGs of 84 px", small, "a pass of ImageFolder with two workers", one_pass, options.scratch),
        row(
            "100 of 12 megapixels", os.path.dirname(large), "decoding in full, on every core", in_full, options.scratch
        ),
    ]
    print_table(["Images", "Seconds", "Peer", "Speed-up", "Opening it again, s"], rows)
