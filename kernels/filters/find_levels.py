"""Filters that find their levels in the whole image."""

import math

import numpy as np

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.parameters import Intensity, Number
from tileloupe.kernels.evaluate.samples import Binning, Samples
from tileloupe.kernels.filters import tone

_MAX_EXACT_BINS = 65536
_FLOAT_BINS = 256


def _shortest(value: float) -> float:
    """The same float32, with as few digits as a recipe can show it in."""
    return float(str(np.float32(value)))


def _find_range(samples: Samples, clip: float, **_: object) -> dict[str, float]:
    def ranks(count: int) -> list[int]:
        clipped = math.floor(clip / 100 * (count - 1))
        return [clipped, count - 1 - clipped]

    # Where clipping leaves a single value, stretch less rather than make a threshold of it.
    found = samples.ranked(ranks)
    if not found or found[0] == found[1]:
        found = list(samples.extent() or ())
    if not found or found[0] == found[1]:
        found = [samples.image.black, samples.image.white]
    return {"low": _shortest(found[0]), "high": _shortest(found[1])}


AUTO_LEVELS = Filter(
    name="auto-levels",
    summary="Stretch the image's own range from black to white",
    parameters=(
        Number("clip", 0.5, "The share of the samples clipped at each end", 0, 49, "%"),
        Intensity("low", None, "The value that becomes black"),
        Intensity("high", None, "The value that becomes white"),
    ),
    formula=lambda image, clip, low, high: tone.levels_formula(image, low, high),
    reference=lambda v, image, clip, low, high: tone.levels(v, image, low, high),
    measure=_find_range,
    finds=("low", "high"),
)


def _find_otsu_level(samples: Samples, **_: object) -> dict[str, float]:
    low, high = samples.extent() or (samples.image.black,) * 2
    whole_values = round(high) - round(low) + 1
    layout = samples.image.format
    if (layout.stands_for_integers or not layout.is_float) and 1 < whole_values <= _MAX_EXACT_BINS:
        binning = Binning(round(low) - 0.5, 1, whole_values)
    elif low < high:
        binning = Binning.between(low, high, _FLOAT_BINS)
    else:
        return {"level": _shortest(high)}
    counts = samples.pooled(binning).astype(np.float64)
    below, below_sum = np.cumsum(counts), np.cumsum(counts * np.arange(len(counts)))
    above, above_sum = below[-1] - below, below_sum[-1] - below_sum
    gap = below_sum / np.maximum(below, 1) - above_sum / np.maximum(above, 1)
    best = int(np.argmax(below * above * gap**2))
    return {"level": _shortest(binning.low + (best + 0.5) / binning.bins_per_unit)}


OTSU = Filter(
    name="otsu",
    summary="Threshold at the level that best splits the image in two, by Otsu's method",
    parameters=(Intensity("level", None, "The highest value that becomes black"),),
    formula=tone.threshold_formula,
    reference=tone.threshold,
    measure=_find_otsu_level,
    finds=("level",),
)
