"""The Python interface's functions, on small and large inputs, each beside its peer."""

import csv
import itertools
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from easyfsl.samplers import TaskSampler
from PIL import Image
from torchvision import transforms

from benchmarks.timing import in_turns, print_table
from episodes.augment.views import augment
from episodes.config import Augment, EpisodeShape
from episodes.datasets import save_store
from episodes.pixels import as_batch
from episodes.reading.tables import read_table
from episodes.sampling.sampler import EpisodeSampler
from episodes.splits import Pool
from tpn.cli.process import keep_freed_memory


def sampling(classes, way, episodes):
    pool = Pool("", {str(label): 100 * label + np.arange(100) for label in range(classes)})
    ours, labels = EpisodeSampler(pool, EpisodeShape(way), 0), np.arange(classes).repeat(100).tolist()
    torch.utils.data.Sampler.__init__ = lambda *_, **__: None  # easyfsl passes what PyTorch no longer takes
    theirs = TaskSampler(SimpleNamespace(get_labels=lambda: labels), way, 5, 15, episodes)
    title = f"EpisodeSampler.draw, {episodes:,} {way}-way of {classes} classes"
    yield title, lambda: ours.draw(range(episodes)), "easyfsl", lambda: list(theirs)


def augmenting(size, count):
    pixels, rng = torch.randint(256, (count, size, size, 3), dtype=torch.uint8), np.random.default_rng(0)
    crop = transforms.RandomCrop(size, size // 8, padding_mode="reflect")
    steps = [crop, transforms.RandomHorizontalFlip(), transforms.RandAugment(), transforms.ToTensor()]
    theirs = transforms.Compose([*steps, transforms.RandomErasing(1)])
    yield (
        f"augment, {count} strong views at {size} px",
        lambda: augment(as_batch(pixels), Augment(shift=0.125, randaugment=2, cutout=0.5), True, rng),
        "torchvision",
        lambda: torch.stack([theirs(Image.fromarray(image)) for image in pixels.numpy()]),
    )


def saving(scratch, count, size):
    pairs = torch.utils.data.TensorDataset(torch.rand(count, 3, size, size), torch.arange(count) % 10)
    folders = (scratch / f"store-{size}-{number}" for number in itertools.count())

    def by_hand():
        loader = torch.utils.data.DataLoader(pairs, 256)
        np.save(scratch / "pixels.npy", torch.cat([(255 * images).round().byte() for images, _ in loader]))

    title = f"save_store, {count:,} tensors of {size} px"
    yield title, lambda: save_store(pairs, next(folders), size), "DataLoader and numpy.save", by_hand


def reading(scratch, count):
    path = scratch / "table.csv"
    path.write_text("file;label\n" + "".join(f"photos/{row}.jpg;class {row % 100}\n" for row in range(count)), "utf-8")

    def plainly():
        with path.open(encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter=";"))

    yield f"read_table, {count:,} rows", partial(read_table, path), "csv.DictReader", plainly


def run(options):
    keep_freed_memory()
    cases = itertools.chain(
        *(sampling(*case) for case in ((100, 5, 1), (10, 2, 2000), (1000, 5, 2000), (1000, 100, 100))),
        *(augmenting(*case) for case in ((28, 256), (84, 128), (224, 32))),
        *(saving(options.scratch, *case) for case in ((20_000, 28), (500, 224))),
        reading(options.scratch, 200_000),
    )
    rows = []
    for title, ours, peer, theirs in cases:
        mine, other = in_turns([ours, theirs], rounds=3)
        rows.append([title, 1000 * mine, peer, other / mine])
    print_table(["Function", "ms", "Peer", "Speed-up"], rows)
