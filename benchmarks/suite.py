"""The default flat recipes on unlike data sets, beside the labels alone and logistic regression.

    python -m benchmarks.suite NAME [DATA] [--methods supervised,dcc,wct] [--seeds 1] [--out runs/suite]
                               [--config RECIPE] [--steps N] [--encoder NAME] [--size N] [--finetune N]

`DATA` is a copy of the set that `SETS` names. Finished runs are kept in `--out`, and are not trained again.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from episodes.catalog import open_store
from episodes.sampling.semi import rank_in_class
from episodes.store import SPLITS
from tpn.cli.process import computing
from tpn.encoders.embedding import embed_store
from tpn.encoders.source import EncoderSource
from tpn.flat.compare import compare, plan_comparison
from tpn.runner.device import pick_device

SETS = {  # what each is made from, and its labels
    "digits": ("the embedded digits", "10%"),
    "mnist": ("MNIST", 100),
    "lopsided": ("MNIST, which is thinned to classes of 120 to 1,200 images", 100),
    "kana": ("Omniglot, whose 99 Japanese characters are taken", 297),
    "fashion": ("Fashion-MNIST", 250),
    "grey-cifar": ("CIFAR-10, which is made grey", 1000),
    "steel": ("NEU-DET in class folders, which is shrunk to 32 px", 60),
    "flowers": ("TensorFlow's flower_photos, which is shrunk to 32 px", 250),
}
SETTINGS = {"steps": int, "encoder": str, "size": int, "finetune": int}
SHAPES = {
    "lopsided": (28, 1),
    "kana": (28, 1),
    "grey-cifar": (32, 1),
    "steel": (32, 1),
    "flowers": (32, 3),
}  # size and channels


def derive(name, data, folder):
    """Return the path of the suite's data set `name`."""
    if name not in SHAPES:
        return data or name
    if not (path := folder / f"{name}.npz").exists():
        store = open_store(data, *SHAPES[name])
        names = np.array(store.class_names)[store.labels]
        rows = np.flatnonzero(np.char.startswith(names, "Japanese" if name == "kana" else ""))
        if name == "lopsided":
            sizes = np.random.default_rng(1).permutation(np.geomspace(1200, 120, 10))
            rows = np.flatnonzero(rank_in_class(store.labels) < sizes[store.labels])
        classes, labels = np.unique(names[rows], return_inverse=True)
        split = {"split": np.array(SPLITS)[store.splits]} if name == "grey-cifar" else {}
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(path, images=store.images[rows], labels=labels, class_names=classes, **split)
    return str(path)


def logistic_error(plan):
    """On the encoder's vectors if there is one, and else on the pixels."""
    data, config = plan.data, plan.config

    def vectors(rows):
        if not config.encoder:
            return data.store.images[rows].reshape(len(rows), -1) / 255
        return embed_store(EncoderSource(config.encoder, config.size), data.store, rows, pick_device()).vectors.cpu()

    known, tested = vectors(data.labelled), vectors(data.test)
    model = LogisticRegression(max_iter=1000).fit(known, data.store.labels[data.labelled])
    return 100 - 100 * model.score(tested, data.store.labels[data.test])


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.suite", description=__doc__.partition("\n")[0])
    parser.add_argument("name", choices=SETS, help="; ".join(f"{name}: {what}" for name, (what, _) in SETS.items()))
    parser.add_argument("data", nargs="?")
    for name, kind in SETTINGS.items():
        parser.add_argument(f"--{name}", type=kind)
    parser.add_argument("--config")
    parser.add_argument("--methods", default="supervised,dcc,wct")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("runs/suite"))
    options = parser.parse_args()
    settings = {"data": derive(options.name, options.data, options.out), "labels": SETS[options.name][1]}
    given = {name: value for name in SETTINGS if (value := getattr(options, name))}
    folder = "-".join([options.name, *(Path(str(value)).name for value in (options.config, *given.values()) if value)])
    variants = plan_comparison([options.methods], options.seeds, options.config, settings | given)
    with computing():
        print(compare(variants, options.out / folder, resume=True).table)
    errors = ", ".join(f"{logistic_error(plan):.2f}" for plan in variants[0].plans)
    print(f"\nLogistic regression, by seed: {errors}")


if __name__ == "__main__":
    main()
