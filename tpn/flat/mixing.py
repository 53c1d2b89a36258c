"""What Mixup and MixMatch share."""

import numpy as np
from torch import Tensor

from episodes.pixels import send, send_like


def mix(images: Tensor, targets: Tensor, alpha: float, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Blend each image, and its probabilities `[images, classes]`, with a random other's by a Beta(α, α) draw.

    An image keeps the larger share, so that it is still mostly the one at its place.
    """
    others = send(rng.permutation(len(images)), images.device)
    draws = rng.beta(alpha, alpha, (len(images), 1)) if alpha else np.zeros((len(images), 1))
    shares = send_like(np.minimum(draws, 1 - draws), images)
    return images.lerp(images[others], shares[..., None, None]), targets.lerp(targets[others], shares.to(targets))
