"""Filters that look at one pixel at a time."""

import numpy as np

from tileloupe.kernels.declaration import Filter, Formula
from tileloupe.kernels.parameters import Intensity, Number, Percent
from tileloupe.tiles.pixels import PixelFormat, Pixels

_STEEPEST_SLOPE = 1e30


def _levels_formula(low: float, high: float, gamma: float) -> Formula:
    slope = 1 / (high - low) if abs(high - low) * _STEEPEST_SLOPE > 1 else _STEEPEST_SLOPE
    return Formula(
        "black + (white - black) * power(clamp((v - low) * slope, 0.0, 1.0), exponent)",
        {"low": low, "slope": slope, "exponent": 1 / gamma},
    )


def _levels(v: Pixels, image: PixelFormat, low: float, high: float, gamma: float) -> Pixels:
    share = np.clip((v - low) / (high - low), 0, 1) if high != low else v > low
    return image.black + (image.white - image.black) * share ** (1 / gamma)


LEVELS = Filter(
    "levels",
    "Stretch a range of values from black to white",
    (
        Intensity("low", Percent(0), "The value that becomes black"),
        Intensity("high", Percent(100), "The value that becomes white"),
        Number("gamma", 1, 0.01, 10, "Above 1 brightens the middle tones"),
    ),
    _levels_formula,
    _levels,
)

INVERT = Filter(
    "invert",
    "Swap black and white",
    (),
    lambda: Formula("black + white - v"),
    lambda v, image: image.black + image.white - v,
)
