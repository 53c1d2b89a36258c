"""Data, and runners on it, for benchmarks whose time does not depend on what the images show."""

import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image


def noise(folder, size, channels=3, classes=10, each=600, **more):
    """An .npz file."""
    path = folder / f"{classes}x{each}x{size}x{channels}.npz"
    images = np.random.default_rng(0).integers(256, size=(classes * each, size, size, channels), dtype=np.uint8)
    np.savez(path, images=images, labels=np.arange(len(images)) // each, **more)
    return str(path)


def picture(rng, width, height, grain):
    """Smooth shapes with some grain, which compress about as photos do."""
    shapes = Image.fromarray(rng.integers(30, 225, (12, 16, 3), np.uint8)).resize((width, height))
    return Image.fromarray(np.asarray(shapes) + rng.integers(grain, size=(height, width, 3), dtype=np.uint8))


def class_folders(folder, classes, each, width, height):
    rng = np.random.default_rng([classes, each])
    for label in range(classes):
        (folder / str(label)).mkdir(parents=True)
        for index in range(each):
            picture(rng, width, height, grain=12).save(folder / str(label) / f"{index}.jpg", quality=90)
    return str(folder)


def vectors(samples, classes, shots=3):
    """Noisy unit vectors of 384 numbers in lopsided classes; their labels; and those that are given, else -1."""
    rng, known = np.random.default_rng(0), classes * shots
    shares = np.geomspace(1, 0.1, classes)
    truth = np.r_[np.arange(known) % classes, rng.choice(classes, samples - known, p=shares / shares.sum())]
    x, centres, lift = np.empty((samples, 384), np.float32), rng.normal(size=(classes, 64)), rng.normal(size=(64, 384))
    for start in range(0, samples, 10_000):
        hidden = 0.45 * centres[truth[start : start + 10_000]]
        block = (hidden + rng.normal(size=hidden.shape)) @ lift
        x[start : start + 10_000] = block / np.linalg.norm(block, axis=1, keepdims=True)
    return x, truth, np.where(np.arange(samples) < known, truth, -1)


def flat_runner(recipe, settings, device="cpu"):
    import torch

    from tpn.flat.plan import make_plan
    from tpn.flat.train import make_method, make_runner

    plan = make_plan(recipe, settings | {"mirror": True})
    return make_runner(plan, make_method(plan), run_folder(), torch.device(device))


def run_folder():
    return Path(tempfile.mkdtemp(dir=os.environ["TPN_CACHE"]))
