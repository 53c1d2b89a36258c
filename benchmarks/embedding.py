"""Embedding photos as tpn-predict does, beside a plain timm loop at 224 px."""

import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.collections_of_images import sample
from benchmarks.labelling import SHOTS, correct, draws, interval
from benchmarks.synthetic import class_folders
from benchmarks.timing import print_table, seconds
from episodes.reading.walk import image_files
from tpn.cli.process import keep_freed_memory
from tpn.encoders.config import DEFAULT_ENCODER
from tpn.encoders.source import EncoderSource
from tpn.predict.classifier import embed_images
from tpn.predict.estimator import LabelPropagation

BATCH = 32


def plain_loop(name):
    model = timm.create_model(name, pretrained=True, num_classes=0, img_size=224 if "vit" in name else None).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | {"input_size": (3, 224, 224)})

    @torch.inference_mode()
    def embed_plainly(files):
        return model(torch.stack([transform(Image.open(file).convert("RGB")) for file in files])).numpy()

    return embed_plainly


def race(name, files):
    """Ours and the plain loop's: milliseconds an image, and the vectors."""
    encoder = EncoderSource(name)
    jobs, times, vectors = (
        (lambda some: embed_images(encoder, some, torch.device("cpu")), plain_loop(name)),
        np.zeros(2),
        ([], []),
    )
    assert encoder.encoder  # loaded before the clock starts, like the peer's
    for some in (files[start : start + BATCH] for start in range(0, len(files), BATCH)):
        for place, job in enumerate(jobs):
            times[place] += seconds(lambda place=place, job=job, some=some: vectors[place].extend(job(some)))
    return 1000 * times / len(files), np.array(vectors)


def run(options):
    keep_freed_memory()
    files, labels = sample(options.photos[0])
    large = list(image_files(class_folders(options.scratch / "large", 1, BATCH, 4000, 3000)))
    cases = [(DEFAULT_ENCODER, "--photos", files), (DEFAULT_ENCODER, "12 megapixels", large)]
    cases += [(name, "--photos", files[: 3 * BATCH]) for name in ("resnet18.a1_in1k", "resnet50.a1_in1k")]
    races = [race(name, some) for name, _, some in cases]
    rows = [[*case[:2], ours, theirs / ours] for case, ((ours, theirs), _) in zip(cases, races, strict=True)]
    print_table(["Encoder", "Images", "ms an image", "Speed-up"], rows)
    rows = [["tpn"], ["the plain loop"]]
    for row, vectors in zip(rows, races[0][1], strict=True):
        for shots in SHOTS:
            tasks = draws(vectors, labels, shots)
            row.append(interval([correct(LabelPropagation().fit(x, y), truth, y).mean() for x, truth, y in tasks]))
    print_table(["Accuracy, %", *(f"{shots} a class" for shots in SHOTS)], rows)
