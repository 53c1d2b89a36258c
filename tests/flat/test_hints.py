from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.neighbors import KNeighborsClassifier

from tpn.flat.hints import edge_histograms, graph_hints
from tpn.flat.plan import make_plan
from tpn.flat.train import make_method, make_runner, train
from tpn.runner.task import Step


def test_an_edge_counts_for_its_own_direction_and_place():
    image = torch.zeros(1, 1, 24, 24)
    image[..., 18:] = 255
    histogram = edge_histograms(image).view(8, 6, 6)
    assert histogram.sum((1, 2)).argmax() == 0 and histogram[0].sum(0).argmax() == 4 and not histogram[2:7].any()


def test_hints_beat_the_nearest_labelled_image_and_use_no_hidden_label():
    data = make_plan(None, {"labels": 30}).data
    store, hints = data.store, graph_hints(data)
    pixels, truth = store.images.reshape(len(store.labels), -1), store.labels[data.pool]
    nearest = KNeighborsClassifier(1).fit(pixels[data.labelled], store.labels[data.labelled])
    assert (hints.argmax(1).numpy() == truth).mean() > nearest.score(pixels[data.pool], truth) + 0.03
    labels = np.where(np.isin(np.arange(len(pixels)), data.labelled), store.labels, 0)
    assert torch.equal(hints, graph_hints(replace(data, store=replace(store, labels=labels))))


def test_each_image_gets_its_own_hint_until_mid_run():
    settings = {"hints": 2, "steps": 1, "labelled_in_pool": False, "unlabelled_batch": 200}
    folder = train(plan := make_plan(None, settings), Path("run")).outcome.folder
    task = make_runner(plan, make_method(plan), folder, torch.device("cpu")).phases[0].task  # from the checkpoint
    batch = task.batch(Step(0, 0))
    hidden = plan.data.store.labels[task.pool[task.numbers.argsort()[batch.indices]]]
    assert (batch.lean.argmax(1).numpy() == hidden).mean() > 0.9 and not task.batch(Step(0, 0.5)).lean.any()
