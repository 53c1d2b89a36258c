"""Images of over 8 bits: one scale for a whole collection, so that a brighter image stays brighter."""

import math
from collections.abc import Iterable

import numpy as np

Levels = dict[str, list[float]]
"""The values that become black and white, for `integer` images and for `float` ones."""

OVERSHOOT = 0.05  # past a bit depth's range, which resampling leaves
# How instruments and maps mark a pixel that they did not measure.
NO_DATA, HUGE = (-999, -9999, -32767, -32768, -99999), 1e30
STRAY = 4  # times the usual brightest value: a glint, which may be clipped
# A collection whose darkest value is above this share of its brightest is stretched, as thermal ones need.
NARROW = 0.75
MOST_PIXELS = 2**18  # of an image, to measure it by


def kind_of(values: np.ndarray) -> str:
    return "float" if values.dtype.kind == "f" else "integer"


def extent(values: np.ndarray) -> tuple[float, float, float]:
    """Return the darkest value, the 99th percentile and the brightest value of `[height, width, bands]`.

    A value counts only if a block of 2×2 pixels reaches it, so hot and dead pixels change nothing.
    """
    step = 1 + math.isqrt(values.size // MOST_PIXELS)
    values = _measured(values[::step, ::step])
    height, width = (max(1, side - 1) for side in values.shape[:2])
    corners = np.stack(
        [
            rows[:, -width:] if right else rows[:, :width]
            for rows in (values[:height], values[-height:])
            for right in (0, 1)
        ]
    )
    lows, highs = (each[~np.isnan(each)] for each in (corners.max(0), corners.min(0)))
    return (float(lows.min()), float(np.quantile(highs, 0.99)), float(highs.max())) if highs.size else (math.inf, 0, 0)


def levels_for(kind: str, extents: Iterable[tuple[float, float, float]]) -> list[float]:
    """Return black and white for images with these `extents`.

    White is the top of a bit depth where possible, so that adding images seldom changes it.
    """
    lows, bulks, tops = np.array(list(extents)).T
    usual = np.quantile(tops, 0.9, method="higher")
    low, high = float(lows.min()), float(max(bulks.max(), tops[tops - usual <= (STRAY - 1) * abs(usual)].max()))
    if low < high and not -OVERSHOOT * high <= low <= NARROW * high:
        return [low, high]
    fitting = high / (1 + OVERSHOOT)
    if kind == "float" and fitting <= 1:
        return [0, 2.0 ** math.ceil(math.log2(fitting)) if 0 < fitting < 1 / 16 else 1]
    return [0, max(2.0 ** math.ceil(math.log2(max(fitting, 1) + 1)) - 1, 255 if kind == "integer" else 1)]


def to_bytes(values: np.ndarray, levels: Levels) -> np.ndarray:
    """Scale `values` to uint8. An image of a kind that `levels` lacks is measured on its own."""
    if values.dtype == np.uint8:
        return values
    black, white = levels.get(kind := kind_of(values)) or levels_for(kind, [extent(values)])
    scaled = (np.nan_to_num(values.astype(np.float64), copy=False, nan=black).clip(black, white) - black) * (
        255 / (white - black)
    )
    pixels: np.ndarray = scaled.round().astype(np.uint8)
    return pixels


def _measured(values: np.ndarray) -> np.ndarray:
    """Return floats, with NaN where a pixel is saturated or holds no data."""
    limits = np.finfo(values.dtype) if values.dtype.kind == "f" else np.iinfo(values.dtype)
    floats = values.astype(np.float64)
    marks = (
        np.isin(floats, NO_DATA)
        | (abs(floats) > HUGE)
        | (floats >= float(limits.max))
        | (floats <= min(float(limits.min), -1))
    )
    return np.where(marks, np.nan, floats)
