"""The estimator on 100,000 and 1,000,000 vectors of twenty lopsided classes, with three labels each."""

import multiprocessing
from functools import partial

from sklearn.semi_supervised import LabelSpreading

from benchmarks.footprint import peak_gigabytes
from benchmarks.synthetic import vectors
from benchmarks.timing import print_table, seconds
from tpn.predict.estimator import LabelPropagation


def fit(model, samples, answers):
    x, truth, y = vectors(samples, 20)
    answers.put([seconds(partial(model.fit, x, y)), 100 * (model.transduction_ == truth)[y < 0].mean()])


def row(model, samples):
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=fit, args=(model, samples, answers := context.SimpleQueue()))
    process.start()
    memory = peak_gigabytes(process.pid, lambda: answers.empty() and process.is_alive())
    assert not answers.empty()
    return [type(model).__name__, f"{samples:,}", *answers.get(), memory]


def run(_):
    ours, theirs = LabelPropagation(), LabelSpreading(kernel="knn", n_neighbors=8, alpha=0.8, n_jobs=-1)
    rows = [row(ours, 100_000), row(theirs, 100_000), row(ours, 1_000_000)]
    print_table(["Estimator", "Vectors", "Seconds", "Right, %", "Peak GB, with libraries and input"], rows)
