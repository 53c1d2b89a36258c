"""The losses that every method is built from.

Each takes logits `[..., images, classes]`, whose softmax is `p`. Most return one value an image.
Working from log-probabilities keeps values and gradients finite on saturated logits.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """`−log p_y`, with `smoothing` of the target spread evenly over the classes."""
    losses = F.cross_entropy(logits.flatten(0, -2), labels.flatten(), reduction="none", label_smoothing=smoothing)
    return losses.view_as(labels)


def soft_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """`−Σ t log p`, where `t` is the softmax of `target`, with no gradient."""
    return -(target.detach().softmax(-1) * logits.log_softmax(-1)).sum(-1)


def divergence(logits: Tensor, target: Tensor) -> Tensor:
    """`KL(t ‖ p)`, where `t` is the softmax of `target`, with no gradient."""
    return soft_cross_entropy(logits, target) - entropy(target.detach())


def entropy(logits: Tensor) -> Tensor:
    """`H(p) = −Σ p log p`."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)


def marginal(logits: Tensor) -> Tensor:
    """The logits of `mean p`, `[..., classes]`."""
    return (logits.softmax(-1).mean(-2) + torch.finfo(logits.dtype).tiny).log()


def marginal_entropy(logits: Tensor) -> Tensor:
    """`H(mean p)`: one value for all the images."""
    return entropy(marginal(logits))


def fading(progress: float) -> float:
    """A weight that falls from 1 to 0 by mid-run."""
    return max(0, 1 - 2 * progress)


def early_diversity(logits: Tensor, shares: Tensor, progress: float) -> Tensor:
    """`−KL(mean p ‖ shares)`, fading out by mid-run, after which the classes may be as large as they are."""
    leaning = logits.softmax(-1).mean(-2) @ (shares / shares.max()).log().to(logits)  # Equal shares add no rounding.
    return fading(progress) * (marginal_entropy(logits) + leaning + shares.max().log())


def tsallis_entropy(logits: Tensor, m: float) -> Tensor:
    """`(1 − Σ p^m) / (m − 1)`, which is `H(p)` at `m = 1`."""
    return entropy(logits) if m == 1 else (1 - (m * logits.log_softmax(-1)).exp().sum(-1)) / (m - 1)


def certainty(logits: Tensor) -> Tensor:
    """`1 − H(p) / log C`, with no gradient."""
    return 1 - entropy(logits.detach()) / math.log(logits.shape[-1])


def is_confident(logits: Tensor, threshold: Tensor | float) -> Tensor:
    """1 where `max p ≥ threshold`, else 0."""
    return (logits.detach().softmax(-1).amax(-1) >= threshold).to(logits.dtype)


def pseudo_label(logits: Tensor, guess: Tensor, weights: Tensor) -> Tensor:
    """`weights · CE(argmax guess, p)`. Average it over all the images, not over the accepted ones."""
    return weights * cross_entropy(logits, guess.argmax(-1))


def mixture(first: Tensor, second: Tensor) -> Tensor:
    """The logits of `(p_1 + p_2) / 2`."""
    return torch.logaddexp(first.log_softmax(-1), second.log_softmax(-1))


def jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    """`H((p_1 + p_2) / 2) − (H(p_1) + H(p_2)) / 2`."""
    return entropy(mixture(first, second)) - (entropy(first) + entropy(second)) / 2


def squared_error(logits: Tensor, target: Tensor) -> Tensor:
    """`mean_c (p − t)²`, where `t` is the softmax of `target`, with no gradient."""
    return (logits.softmax(-1) - target.detach().softmax(-1)).square().mean(-1)


def wasserstein(logits: Tensor, target: Tensor) -> Tensor:
    """`½ ‖p − t‖₁`, the Wasserstein-1 distance when any two classes are 1 apart. `target` gets no gradient."""
    return (logits.softmax(-1) - target.detach().softmax(-1)).abs().sum(-1) / 2


def gradient_penalty(logits: Tensor, labels: Tensor, images: Tensor, two_sided: bool, unit: float = 1.0) -> Tensor:
    """`(‖∇ p_y‖₂ − 1)²`, or `max(0, ‖∇ p_y‖₂ − 1)`, by the `images` that `logits` `[images, classes]` came from.

    The gradient is that for a change of `unit` in a pixel.
    """
    (slopes,) = torch.autograd.grad(logits.softmax(1).gather(1, labels[:, None]).sum(), images, create_graph=True)
    excess: Tensor = unit * torch.linalg.vector_norm(slopes, dim=tuple(range(1, slopes.dim()))) - 1
    return excess.square() if two_sided else excess.relu()


def fairness(logits: Tensor, accepted: Tensor, mean_p: Tensor, shares: Tensor) -> Tensor:
    """FreeMatch's `Σ a log b`, one value for `[images, classes]`.

    `a` is `mean_p / shares`, and `b` that ratio of mean probability to share of predictions for the accepted images.
    Both are scaled to add up to 1. A class that no accepted image is given adds nothing.
    """
    counts = accepted @ F.one_hot(logits.argmax(1), logits.shape[1]).to(logits.dtype)
    present = counts > 0
    running = F.normalize(mean_p / shares.clamp(min=1e-12), p=1, dim=0)
    batch = F.normalize(present * (accepted @ logits.softmax(1)) / counts.clamp(min=1), p=1, dim=0)
    return (running * torch.where(present, batch, 1).log()).sum()
