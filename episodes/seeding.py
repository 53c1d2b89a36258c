"""Random numbers as pure functions of a seed, a purpose and a step."""

import zlib

import numpy as np


def generator(seed: int, purpose: str, step: int = 0) -> np.random.Generator:
    """The same three arguments always give the same numbers, and different ones give independent numbers."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), step)))


def uniforms(seed: int, purpose: str, steps: range, count: int) -> np.ndarray:
    """`[steps, count]` in [0, 1). A step's row is the same in any range of consecutive steps."""
    rng = generator(seed, purpose)
    assert steps.step == 1 and isinstance(rng.bit_generator, np.random.PCG64)
    rng.bit_generator.advance(steps.start * count)
    return rng.random((len(steps), count))


def distinct(draws: np.ndarray, sizes: np.ndarray | int) -> np.ndarray:
    """From uniform `draws` `[..., count]` to as many different whole numbers under `sizes` `[...]`, in random order.

    Each draw picks among the numbers that are left (a Lehmer code), so the time does not depend on `sizes`.
    """
    left = np.asarray(sizes)[..., None] - np.arange(draws.shape[-1])
    picks = np.ascontiguousarray((draws * left).T, np.int32)
    for place in range(len(picks) - 1, 0, -1):
        picks[place:] += picks[place:] >= picks[place - 1]
    return picks.T
