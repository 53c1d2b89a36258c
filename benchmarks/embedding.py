"""Embedding photos as tpn-predict does, beside a timm loop at 224 px, and what half precision does to labelling."""

import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.collections_of_images import sample
from benchmarks.labelling import SHOTS, correct, draws
from benchmarks.synthetic import class_folders
from benchmarks.timing import in_turns, print_table
from episodes.reading.walk import image_files
from tpn.cli.process import keep_freed_memory
from tpn.encoders.cache import open_cache
from tpn.encoders.config import DEFAULT_ENCODER
from tpn.encoders.embedding import embed_files
from tpn.encoders.source import EncoderSource
from tpn.predict.estimator import LabelPropagation
from tpn.runner.device import has_bfloat16

CPU, BATCH, TIMED = torch.device("cpu"), 16, 96
ENCODERS = (DEFAULT_ENCODER, "vit_base_patch14_dinov2.lvd142m", "resnet50.a1_in1k")


def embed(source, files, exact=False):
    with open_cache(None) as cache:
        embedded = embed_files(source, {file: file for file in files}, cache, CPU, exact=exact)
    return embedded.vectors[[embedded.indices[file] for file in files]]


@torch.inference_mode()
def plain_loop(model, files, autocast):
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | {"input_size": (3, 224, 224)})
    for start in range(0, len(files), BATCH):
        images = torch.stack([transform(Image.open(file).convert("RGB")) for file in files[start : start + BATCH]])
        with torch.autocast("cpu", enabled=autocast):
            model(images.contiguous(memory_format=torch.channels_last) if autocast else images)


def race(name, title, files):
    source = EncoderSource(name)
    model = timm.create_model(name, pretrained=True, num_classes=0, img_size=224 if "vit" in name else None).eval()
    peers = [lambda on=on: plain_loop(model, files, on) for on in [False, True][: 1 + has_bfloat16(CPU)]]
    ours, *theirs = in_turns([lambda: embed(source, files), *peers])
    return [name, title, 1000 * ours / len(files), theirs[0] / ours, min(theirs) / ours]


def accuracies(folder):
    files, labels, _ = sample(folder)
    half, full = (embed(EncoderSource(), files, exact) for exact in (False, True))

    def accuracy(vectors, shots):
        return 100 * np.mean(
            [correct(LabelPropagation().fit(x, y), truth, y).mean() for x, truth, y in draws(vectors, labels, shots)]
        )

    return [str(folder), *(f"{accuracy(half, shots):.2f} / {accuracy(full, shots):.2f}" for shots in SHOTS)]


def run(options):
    keep_freed_memory()
    files = sample(options.photos[0])[0][:TIMED]
    large = list(image_files(class_folders(options.scratch / "large", 1, 2 * BATCH, 4000, 3000)))
    rows = [*(race(name, "--photos", files) for name in ENCODERS), race(DEFAULT_ENCODER, "12 megapixels", large)]
    print_table(["Encoder", "Images", "ms an image", "Over a timm loop", "Over the fastest, with autocast"], rows)
    print_table(
        ["Accuracy, %: default / float32", *(f"{shots} a class" for shots in SHOTS)], map(accuracies, options.photos)
    )
