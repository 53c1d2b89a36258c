"""semilearn's FixMatch on WRN-28-2, for `fixmatch.py` and `gpu.py`: a step's time for each line on stdin."""

import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import torch
from torchvision import transforms

# It imports these for text, audio and experiment tracking, none of which a step on images uses.
for name in ("aim", "wandb", "torchaudio", "transformers", "transformers.models.bert.modeling_bert", "progress.bar"):
    for length in range(name.count(".") + 1):
        sys.modules[".".join(name.split(".")[: length + 1])] = MagicMock()

from semilearn import BasicDataset, get_net_builder  # noqa: E402
from semilearn.algorithms.fixmatch import FixMatch  # noqa: E402
from semilearn.core.utils import EMA  # noqa: E402
from semilearn.datasets.augmentation import RandAugment  # noqa: E402


class WithoutLoaders(FixMatch):
    def set_dataset(self):
        return None


class Arguments(SimpleNamespace):
    def __getattr__(self, name):
        return 0


def batches(images, labels, size, unlabelled, device):
    crop = [transforms.RandomCrop(32, padding=4, padding_mode="reflect"), transforms.RandomHorizontalFlip()]
    finish = [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
    weak, strong = transforms.Compose(crop + finish), transforms.Compose([*crop, RandAugment(2, 5), *finish])
    data = BasicDataset("fixmatch", images, labels, 10, weak, unlabelled, strong_transform=strong)
    endless = torch.utils.data.RandomSampler(data, replacement=True, num_samples=10**9)
    for batch in torch.utils.data.DataLoader(data, size, sampler=endless, num_workers=0 if device == "cpu" else 4):
        yield {name: tensor.to(device) for name, tensor in batch.items()}


def main(path, labelled_batch, unlabelled_batch, use_cat, device="cpu", steps=1):
    answers, sys.stdout = sys.stdout, sys.stderr
    settings = Arguments(
        num_classes=10,
        epoch=1,
        num_train_iter=1000,
        ulb_loss_ratio=1,
        use_cat=use_cat == "True",
        optim="SGD",
        lr=0.03,
        momentum=0.9,
        weight_decay=5e-4,
        layer_decay=1.0,
        T=0.5,
        p_cutoff=0.95,
        hard_label=True,
    )
    method = WithoutLoaders(settings, get_net_builder("wrn_28_2", from_name=False))
    average = EMA(method.model.to(device), 0.999)
    average.register()
    data = np.load(path)
    labelled = batches(data["images"], data["labels"], int(labelled_batch), False, device)
    unlabelled = batches(data["images"], data["labels"], int(unlabelled_batch), True, device)
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(steps)):
            first, second = next(labelled), next(unlabelled)
            output, _ = method.train_step(first["x_lb"], first["y_lb"], second["x_ulb_w"], second["x_ulb_s"])
            output["loss"].backward()
            method.optimizer.step()
            method.scheduler.step()
            method.model.zero_grad()
            average.update()
        output["loss"].item()
        print((time.perf_counter() - start) / int(steps), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
