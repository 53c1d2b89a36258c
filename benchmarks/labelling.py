"""Measures tpn-predict beside scikit-learn and a plain timm loop, on a CPU.

python benchmarks/labelling.py accuracy FOLDER...    on the default encoder's features; FOLDER holds class folders
python benchmarks/labelling.py embedding FOLDER
python benchmarks/labelling.py scale [--samples 100000] [--no-peer]
"""

import argparse
import os
import resource
import tempfile
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import torch
from collections_of_images import MOST_SHOTS, lopsided, sample
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading
from timing import seconds

from tpn.cli.process import keep_freed_memory
from tpn.predict.cache import open_cache
from tpn.predict.config import DEFAULT_ENCODER, EncoderConfig
from tpn.predict.embedding import embed_files
from tpn.predict.encoders import load_encoder
from tpn.predict.estimator import LabelPropagation
from tpn.predict.suggest import COUNT, suggest
from tpn.runner.markdown import markdown_table

CPU, DRAWS, SHOTS = torch.device("cpu"), 20, (1, 3, MOST_SHOTS)


def embed(encoder, files):
    with open_cache(encoder.key) as cache:
        embedded = embed_files(files, encoder, cache, CPU)
    return embedded.vectors[[embedded.places[file] for file in files]]


def draws(vectors, labels, shots):
    """Features, true labels, and the labels that are given."""
    for seed in range(DRAWS):
        known, pool = lopsided(labels, shots, seed)
        yield vectors[np.r_[known, pool]], labels[np.r_[known, pool]], np.r_[labels[known], np.full(len(pool), -1)]


def correct(model, truth, y):
    return (model.transduction_ == truth)[y < 0]


def interval(values):
    return f"{100 * np.mean(values):.1f} ± {196 * np.std(values, ddof=1) / len(values) ** 0.5:.1f}"


def calibration_error(confidence, right):
    """Over ten bins of equal width."""
    return abs(np.bincount((10 * confidence).astype(int).clip(max=9), confidence - right)).sum() / len(right)


def one_draw(x, truth, y):
    model, z = LabelPropagation().fit(x, y), normalize(x)
    linear = LogisticRegression(C=10, max_iter=1000).fit(z[y >= 0], y[y >= 0]).score(z[y < 0], truth[y < 0])
    spread = LabelSpreading(kernel="knn", n_neighbors=model.n_neighbors, alpha=0.8).fit(z, y)
    more = []
    for chosen in (suggest(model, y < 0), np.random.default_rng(len(x)).choice(np.flatnonzero(y < 0), COUNT, False)):
        given = np.where(np.isin(np.arange(len(y)), chosen), truth, y)
        more.append(correct(LabelPropagation().fit(x, given), truth, y).mean())
    right = correct(model, truth, y)
    scores = right.mean(), linear, correct(spread, truth, y).mean(), *more
    return scores, np.stack([model.label_distributions_.max(1)[y < 0], right])


def accuracy(options):
    encoder, rows, means = load_encoder(EncoderConfig(), CPU), [], {shots: [] for shots in SHOTS}
    for folder in options.folders:
        files, labels = sample(folder)
        vectors = embed(encoder, files)
        for shots in SHOTS:
            scores, pairs = zip(*(one_draw(*draw) for draw in draws(vectors, labels, shots)), strict=True)
            (ours, linear, spread, suggested, random), (confidence, right) = np.array(scores).T, np.hstack(pairs)
            thirds = "/".join(f"{100 * part.mean():.0f}" for part in np.array_split(right[confidence.argsort()], 3))
            figures = [interval(each) for each in (ours, ours - linear, ours - spread, suggested - random)]
            rows.append(
                [str(folder), str(shots), *figures, f"{100 * calibration_error(confidence, right):.1f}", thirds]
            )
            means[shots].append([ours - linear, ours - spread])
    rows += [["mean", str(shots), "", *map(interval, np.mean(gains, 0)), "", "", ""] for shots, gains in means.items()]
    header = ["Data", "Labels a class", "Accuracy, %", "Over logistic regression", "Over LabelSpreading"]
    print(
        markdown_table([*header, "20 suggested over 20 random", "Calibration error", "By thirds of confidence"], rows)
    )


def embedding(options):
    import timm

    model = timm.create_model(DEFAULT_ENCODER, pretrained=True, num_classes=0, img_size=224).eval()
    settings = timm.data.resolve_model_data_config(model) | {"input_size": (3, 224, 224)}
    transform, encoder = timm.data.create_transform(**settings), load_encoder(EncoderConfig(), CPU)

    @torch.inference_mode()
    def plain(files):
        return model(torch.stack([transform(Image.open(file).convert("RGB")) for file in files])).numpy()

    files, labels = sample(options.folders[0])
    jobs = {"tpn": lambda some: embed(encoder, some), "a plain timm loop": plain}
    times, vectors = dict.fromkeys(jobs, 0), {name: [] for name in jobs}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TPN_CACHE"] = scratch
        for some in (files[start : start + 32] for start in range(0, len(files), 32)):
            for name, job in jobs.items():
                times[name] += seconds(lambda name=name, job=job, some=some: vectors[name].extend(job(some)))
    rows = [[name, f"{1000 * time / len(files):.0f}", f"{time / times['tpn']:.2f}"] for name, time in times.items()]
    for row, each in zip(rows, vectors.values(), strict=True):
        for shots in SHOTS:
            tasks = draws(np.array(each), labels, shots)
            row.append(interval([correct(LabelPropagation().fit(x, y), truth, y).mean() for x, truth, y in tasks]))
    print(markdown_table(["", "ms an image", "Time against tpn's", *(f"{n} a class, %" for n in SHOTS)], rows))


def scale(options):
    """Twenty lopsided classes of noisy vectors, three labels each. Memory is the process's, before the peer's turn."""
    rng = np.random.default_rng(0)
    truth = rng.choice(20, options.samples, p=normalize([np.geomspace(1, 0.1, 20)], "l1")[0])
    truth[:60] = np.arange(60) % 20
    x, y = np.empty((len(truth), 384), np.float32), np.where(np.arange(len(truth)) < 60, truth, -1)
    centres, lift = 0.45 * rng.normal(size=(20, 64)), rng.normal(size=(64, 384))
    for start in range(0, len(x), 10_000):
        hidden = centres[truth[start : start + 10_000]]
        x[start : start + 10_000] = normalize((hidden + rng.normal(size=hidden.shape)) @ lift)
    models = {
        "tpn": LabelPropagation(),
        "LabelSpreading": LabelSpreading(kernel="knn", n_neighbors=8, alpha=0.8, n_jobs=-1),
    }
    for name, model in list(models.items())[: 1 if options.no_peer else 2]:
        before, time = process_time(), seconds(lambda model=model: model.fit(x, y))
        peak = f", {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB" * (name == "tpn")
        right, used = 100 * correct(model, truth, y).mean(), process_time() - before
        print(f"{name}: {time:.1f} s ({used:.0f} s of CPU), {right:.1f}% right{peak}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "embedding", "scale"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    if options.what != "scale":  # which is about the estimator, in a process that no command has set up
        keep_freed_memory()
    {"accuracy": accuracy, "embedding": embedding, "scale": scale}[options.what](options)


if __name__ == "__main__":
    main()
