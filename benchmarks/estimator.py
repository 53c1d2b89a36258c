"""The estimator beside scikit-learn's `LabelSpreading`: accuracy on its data, speed, and a million vectors."""

import multiprocessing
import warnings
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.semi_supervised import LabelSpreading

from benchmarks.footprint import peak_gigabytes
from benchmarks.synthetic import vectors
from benchmarks.timing import print_table, seconds
from episodes.sampling.semi import rank_in_class
from tpn.predict.estimator import LabelPropagation

SEEDS, SHOTS, MOST_DENSE = 10, (1, 5), 10_000
DATA = {
    "two blobs": lambda seed: datasets.make_blobs(500, centers=[[2, 2], [8, 8]], random_state=seed),
    "three blobs": lambda seed: datasets.make_blobs(500, random_state=seed),
    "moons": lambda seed: datasets.make_moons(500, noise=0.08, random_state=seed),
    "circles": lambda seed: datasets.make_circles(500, noise=0.05, factor=0.5, random_state=seed),
    "classification": lambda seed: datasets.make_classification(500, random_state=seed),
    **{
        name: lambda _, name=name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("iris", "wine", "breast_cancer", "digits")
    },
}
PEERS = {
    "LabelSpreading": LabelSpreading,
    "with knn": partial(LabelSpreading, kernel="knn"),
    "with knn, 8 and 0.8": partial(LabelSpreading, kernel="knn", n_neighbors=8, alpha=0.8),
}


def few_labels(x, truth, shots, seed=0):
    order = np.random.default_rng(seed).permutation(len(x))
    return x[order], truth[order], np.where(rank_in_class(truth[order]) < shots, truth[order], -1)


def accuracy(model, make, shots):
    draws = (few_labels(*make(seed), shots, seed) for seed in range(SEEDS))
    return 100 * np.mean([(model().fit(x, y).transduction_ == truth)[y < 0].mean() for x, truth, y in draws])


def milliseconds(model, x, y):
    return 1000 * min(
        seconds(partial(model().fit, x, y)) for _ in range(7 if len(x) <= 3000 else 2 if len(x) <= 10_000 else 1)
    )


def speed(name, x, y):
    peers = [milliseconds(LabelSpreading, x, y) if len(x) <= MOST_DENSE else "", milliseconds(PEERS["with knn"], x, y)]
    return [name, f"{len(x):,}", milliseconds(LabelPropagation, x, y), *peers]


def fit_million(answers):
    x, truth, y = vectors(1_000_000, 20)
    took = seconds(partial((model := LabelPropagation()).fit, x, y))
    answers.put([took, 100 * (model.transduction_ == truth)[y < 0].mean()])


def run(_):
    warnings.simplefilter("ignore")  # of samples that LabelSpreading's labels never reach
    models = {"LabelPropagation": LabelPropagation, **PEERS}
    rows = [
        [name, *(" / ".join(f"{accuracy(model, make, shots):.1f}" for shots in SHOTS) for model in models.values())]
        for name, make in DATA.items()
    ]
    print_table(["Right at 1 / 5 labels a class, %", *models], rows)
    sizes = 1000, 3000, 10_000, 100_000
    rows = [speed("moons", *few_labels(*datasets.make_moons(n, noise=0.08, random_state=0), 3)[::2]) for n in sizes]
    rows += [speed("384 features, 20 classes", *vectors(n, 20)[::2]) for n in sizes]
    print_table(["Milliseconds to fit", "Samples", *list(models)[:3]], rows)
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=fit_million, args=(answers := context.SimpleQueue(),))
    process.start()
    memory = peak_gigabytes(process.pid, lambda: answers.empty() and process.is_alive())
    assert not answers.empty()
    print_table(
        ["A million vectors: seconds", "Right, %", "Peak GB, with libraries and input"], [[*answers.get(), memory]]
    )
