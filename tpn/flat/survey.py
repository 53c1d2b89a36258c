"""How common each class is in the unlabelled pool, which equal numbers of labels do not say."""

import torch
from torch import Tensor

from tpn.flat.task import FlatTask
from tpn.runner.loop import Runner
from tpn.runner.task import Step

COUNTED = 2000  # images, and more for many classes
PRIOR_COUNT = 5  # for each class
# On an even pool, a model's own bias gives log-ratios with a mean square of up to BIAS + FEW_LABELS / labels a class.
BIAS, FEW_LABELS = 0.035, 0.4
STEPS_FOR_A_CLASS = 10  # With fewer, the model is too poor to guess by.
STRETCH = 1.3  # Mistakes make the counts more even than the classes.


def survey(runner: Runner) -> Tensor:
    """Train a throwaway model on the labels alone, and return the `lean` `[classes]` of its guesses for the pool.

    The run's own model will not do: what it learns from the labels alone, it keeps, mistakes and all.
    """
    task = runner.phases[0].task
    assert isinstance(task, FlatTask)
    while runner.step < runner.config.steps:
        runner.train_step()
    task.eval()  # A lopsided batch's own statistics would make it look even.
    batches = -(-max(COUNTED, 50 * len(task.shares)) // task.config.unlabelled_batch)
    guesses = [task.model.guess(task.batch(Step(number, 1, None)).weak()).argmax(1) for number in range(batches)]
    counts = torch.bincount(torch.cat(guesses), minlength=len(task.shares))
    return lean(counts, task.shares, len(task.data.labelled))


def lean(counts: Tensor, shares: Tensor, labels: int) -> Tensor:
    """Return the log of how much more common each class is by `counts` than by its share of the `labels`.

    It is 0 if that may be noise.
    """
    counts = counts + PRIOR_COUNT * len(shares) * shares
    ratios = (counts / counts.sum() / shares).log()
    noise = BIAS + FEW_LABELS * len(shares) / labels + (1 / counts).mean()
    return STRETCH * ratios * torch.relu(1 - noise / ratios.square().mean().clamp(min=1e-12))
