"""Filters that find their levels in the whole image."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.declaration import Filter, Formula
from tileloupe.kernels.chain.parameters import Intensity, Number
from tileloupe.kernels.evaluate.samples import Binning, Samples
from tileloupe.kernels.filters import tone

_MAX_EXACT_BINS = 65536
_FLOAT_BINS = 256
_QUANTILES, _GROUND_QUANTILES = 200, 50
_QUARTILES_APART, _GROUND_SPAN = 1.349, 0.637
"""In a normal distribution, in standard deviations. The second holds its middle quarter."""
_OUTLIERS = 0.002
_ROUNDING_DEVIATION, _FLOAT_NOISE = 12**-0.5, 1e-5
Floats = NDArray[np.float64]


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


def _level_finder(
    choose: Callable[..., float], float_bins: int = _FLOAT_BINS
) -> Callable[..., dict[str, float]]:
    """`choose` takes a histogram's counts and the values in the middle of its bins, and any
    parameters of the filter's own."""

    def find(samples: Samples, level: object, **own: float) -> dict[str, float]:
        low, high = samples.extent() or (samples.image.black,) * 2
        whole_values = round(high) - round(low) + 1
        if _has_whole_values(samples) and 1 < whole_values <= _MAX_EXACT_BINS:
            binning = Binning(round(low) - 0.5, 1, whole_values)
        elif low < high:
            binning = Binning.between(low, high, float_bins)
        else:
            return {"level": _shortest(high)}
        middles = binning.low + (np.arange(binning.bins) + 0.5) / binning.bins_per_unit
        return {
            "level": _shortest(choose(samples.pooled(binning).astype(np.float64), middles, **own))
        }

    return find


def _has_whole_values(samples: Samples) -> bool:
    return samples.image.format.stands_for_integers or not samples.image.format.is_float


def _class_means(counts: Floats) -> tuple[Floats, Floats]:
    """For a level in each bin: the mean bin of what is not above it, and of what is."""
    below, below_sum = np.cumsum(counts), np.cumsum(counts * np.arange(len(counts)))
    above, above_sum = below[-1] - below, below_sum[-1] - below_sum
    return below_sum / np.maximum(below, 1), above_sum / np.maximum(above, 1)


def otsu_level(counts: Floats, middles: Floats) -> float:
    below, (dark, bright) = np.cumsum(counts), _class_means(counts)
    return float(middles[np.argmax(below * (below[-1] - below) * (dark - bright) ** 2)])


def _li(counts: Floats, middles: Floats, noise: float) -> float:
    if not noise:
        return _iterated(counts, middles, -math.inf)
    ends = np.cumsum(counts)
    first, last = np.searchsorted(ends, np.multiply((_OUTLIERS, 1 - _OUTLIERS), ends[-1]))
    # The ground is where a quarter of the samples lie closest together, in the darker part.
    width = middles[1] - middles[0]
    edges, shares = np.append(middles - width / 2, middles[-1] + width / 2), np.append(0, ends)
    values = np.interp(np.linspace(0, ends[-1], _QUANTILES + 1), shares, edges)
    spans = values[_GROUND_QUANTILES:] - values[:-_GROUND_QUANTILES]
    start = int(spans[: _QUANTILES // 2].argmin())
    ground, deviation = values[start + _GROUND_QUANTILES // 2], spans[start] / _GROUND_SPAN
    floor = float(ground + noise * deviation)
    first = max(first, min(int(np.searchsorted(middles, ground - noise * deviation)), last))
    clipped = np.diff([0, *ends[first:last], ends[-1]])
    return max(_iterated(clipped, middles[first : last + 1], floor), floor)


def _iterated(counts: Floats, middles: Floats, least_start: float) -> float:
    """Li and Tam's iteration from the mean, until it moves by no more than half a bin."""
    (dark, bright), bins = _class_means(counts), np.arange(len(counts))
    level = float(max(np.average(bins, weights=counts), np.interp(least_start, middles, bins)))
    earlier = -1.0
    while abs(level - earlier) > 0.5 and 0 < (low := dark[int(level)]) < bright[int(level)]:
        high = bright[int(level)]
        level, earlier = (high - low) / math.log(high / low), level
    return float(np.interp(level, bins, middles))


def _triangle(counts: Floats, middles: Floats) -> float:
    """The bin furthest below the line from the peak to the end of its longer tail."""
    peak = int(np.argmax(counts))
    if peak < len(counts) - 1 - peak:
        counts, middles, peak = counts[::-1], middles[::-1], len(counts) - 1 - peak
    return float(middles[np.argmax(counts[peak] * np.arange(peak) - peak * counts[:peak])])


def _threshold(
    name: str, summary: str, measure: Callable[..., dict[str, float]], *own: Number
) -> Filter:
    return Filter(
        name=name,
        summary=summary,
        parameters=(Intensity("level", None, "The highest value that becomes black"), *own),
        formula=lambda image, level, **_: tone.threshold_formula(image, level),
        reference=lambda v, image, level, **_: tone.threshold(v, image, level),
        measure=measure,
        finds=("level",),
    )


OTSU = _threshold(
    "otsu",
    "Threshold at the level that best splits the image in two, by Otsu's method",
    _level_finder(otsu_level),
)
LI = _threshold(
    "li",
    "Threshold by Li's least cross-entropy, which keeps dim objects beside bright ones",
    _level_finder(_li, _MAX_EXACT_BINS),
    Number(
        "noise",
        0,
        "Unless 0, the level is at least this many of the ground's deviations above the ground",
        0,
        100,
        usual=(0, 10),
    ),
)
TRIANGLE = _threshold(
    "triangle",
    "Threshold at the foot of the histogram's peak, for few objects on much background",
    _level_finder(_triangle),
)


def _find_noise(samples: Samples, deviations: float, **_: object) -> dict[str, float]:
    quartiles = samples.ranked(lambda count: [count // 4, count // 2, 3 * count // 4])
    if not quartiles:
        return {"low": samples.image.black, "high": samples.image.white}
    # In an image with no noise, rounding must not count as a deviation.
    least = _ROUNDING_DEVIATION
    if not _has_whole_values(samples):
        least = _FLOAT_NOISE * max(map(abs, samples.extent() or (0,)))
    reach = deviations * max((quartiles[2] - quartiles[0]) / _QUARTILES_APART, least)
    return {"low": _shortest(quartiles[1] - reach), "high": _shortest(quartiles[1] + reach)}


NOISE_THRESHOLD = Filter(
    name="noise-threshold",
    summary="White where v lies further from the median than the noise does, on either side",
    parameters=(
        Number(
            "deviations", 6, "How far, in the noise's standard deviations", 0, 1000, usual=(0, 20)
        ),
        Intensity("low", None, "Values below this become white"),
        Intensity("high", None, "Values above this become white"),
    ),
    formula=lambda image, deviations, low, high: Formula(
        "pick(greaterThan(max(v - high, low - v), vec4(0.0)), vec4(white), vec4(black))",
        {"low": low, "high": high},
        saturates=True,
    ),
    reference=lambda v, image, deviations, low, high: np.where(
        (v < low) | (v > high), image.white, image.black
    ),
    measure=_find_noise,
    finds=("low", "high"),
)
