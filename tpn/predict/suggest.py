"""Which samples are most worth labelling next."""

import numpy as np
import torch
import torch.nn.functional as F

from tpn.predict.transduction import Transduction

COUNT = 20
MOST_CANDIDATES = 4000  # drawn at random, the doubtful more often
SHARPNESS = 4.0


def suggest(fitted: Transduction, count: int = COUNT) -> list[int]:
    """One by one, the sample with the most doubt around it that earlier choices have not settled."""
    indices = np.flatnonzero(~fitted.known)
    best, second = F.pad(fitted.probabilities[indices], (0, 1)).topk(2).values.T.numpy()
    doubts = np.where(fitted.unlike[indices], 1, 1 - best + second)
    drawn = np.argsort(-doubts / np.random.default_rng(0).exponential(size=len(doubts)))[:MOST_CANDIDATES]
    indices, doubt = indices[drawn], torch.from_numpy(doubts[drawn]).float()
    z = fitted.embedding[indices].float()
    reach = (z @ z.T).clamp_(0, 1).pow_(SHARPNESS)
    chosen: list[int] = []
    for _ in range(min(count, len(indices))):
        gains = doubt * (reach @ doubt)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        doubt = doubt * (1 - reach[chosen[-1]])
    return [int(place) for place in indices[chosen]]
