"""The accuracy and the confidence of tpn-predict's method beside scikit-learn's, on the default encoder's features."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

import tpn
from benchmarks.collections_of_images import MOST_SHOTS, lopsided, sample
from benchmarks.timing import print_table
from tpn.cli.process import keep_freed_memory
from tpn.predict.estimator import LabelPropagation
from tpn.predict.suggest import COUNT

DRAWS, SHOTS = 20, (1, 3, MOST_SHOTS)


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
    for chosen in (model.suggest(), np.random.default_rng(len(x)).choice(np.flatnonzero(y < 0), COUNT, False)):
        given = np.where(np.isin(np.arange(len(y)), chosen), truth, y)
        more.append(correct(LabelPropagation().fit(x, given), truth, y).mean())
    right = correct(model, truth, y)
    scores = right.mean(), linear, correct(spread, truth, y).mean(), *more
    return scores, np.stack([model.label_distributions_.max(1)[y < 0], right])


def run(options):
    keep_freed_memory()
    rows, means = [], {shots: [] for shots in SHOTS}
    for folder in options.photos:
        files, labels = sample(folder)
        vectors = tpn.embed(files, device="cpu")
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
    print_table([*header, "20 suggested over 20 random", "Calibration error, %", "By thirds of confidence"], rows)
