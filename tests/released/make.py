"""Makes `files.zip`. Run it in an empty folder, with a checkout of version 0.1.0 (commit 2013042) on PYTHONPATH."""

import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from episodes.datasets import save_store
from tpn.fewshot import plan as fewshot_plan
from tpn.fewshot import train as fewshot
from tpn.fewshot.config import EvalConfig
from tpn.fewshot.evaluate import evaluate
from tpn.flat import plan as flat_plan
from tpn.flat import train as flat
from tpn.flat.trained import load_classifier
from tpn.predict.config import EncoderConfig
from tpn.predict.label import label_images


class After:
    """Stops a run after so many steps."""

    def __init__(self, steps):
        self.left = steps + 1

    def is_set(self):
        self.left -= 1
        return self.left <= 0


os.environ["TPN_CACHE"] = "cache"
rng, labels, expected = np.random.default_rng(0), np.arange(15).repeat(10), {}
images = rng.uniform(90, 165, (15, 7, 7))[labels] + rng.uniform(-60, 60, (150, 7, 7))
images[1::10] = images[::10] + 1  # near-duplicates, which a later version splits otherwise
images = images.repeat(4, 1).repeat(4, 2).astype(np.uint8)
expected["fingerprint"] = save_store(list(zip(images, labels, strict=True)), "store").fingerprint
for row in range(30):
    path = Path(f"known/{labels[row]}" if row % 10 == 0 else "pool", f"{row}.png")
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(images[row]).save(path)

episodes = {"data": "store", "way": 2, "shot": 1, "query": 4, "steps": 8, "validate_every": 4, "validation_episodes": 9}
batches = {"data": "store", "labels": 30, "steps": 8, "validate_every": 4, "network": {"width": 4}}
runs = {
    "small": (fewshot, fewshot_plan.make_plan("small", episodes)),
    "photos": (fewshot, fewshot_plan.make_plan("photos", episodes | {"model": {"pooling": "mean"}})),
    "wct": (flat, flat_plan.make_plan("grey", batches | {"method": "wct"})),
    "sgd": (flat, flat_plan.make_plan("grey", batches | {"method": "freematch", "optimiser": {"name": "nesterov"}})),
}
for name, (track, plan) in runs.items():
    track.train(plan, Path(name), stop=After(5))
    rows = label_images("known", "pool", f"{name}.csv", EncoderConfig(run=name)).rows
    expected[name] = {"confidences": [row.confidence for row in rows], "labels": [row.label for row in rows]}
    if track is fewshot:
        scores = evaluate(EvalConfig(run=name, episodes=40)).scores
        expected[name]["accuracy"] = asdict(scores[0])["accuracy"]
    else:
        expected[name]["logits"] = load_classifier(name)[0](torch.tensor(images[:3, None]) / 255).tolist()
    track.train(plan, Path(shutil.copytree(name, "resumed")), resume=True)
    expected[name]["log"] = [json.loads(line) for line in Path("resumed/metrics.jsonl").read_text().splitlines()]
    shutil.rmtree("resumed")
for pattern in ("*/checkpoint.earlier.pt", "photos/checkpoint.pt", "*/curves.png", "*.html"):
    for path in Path().glob(pattern):
        path.unlink()
for path in list(Path("cache").iterdir()):
    if path.name != "embeddings":
        shutil.rmtree(path)
Path("expected.json").write_text(json.dumps(expected))
shutil.make_archive(str(Path(__file__).with_name("files")), "zip")
