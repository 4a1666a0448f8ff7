"""Filters that map each sample on its own."""

import math
from itertools import pairwise

import numpy as np

from tileloupe.kernels.chain.declaration import AFFINE_COVER, Filter, Formula
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Curve, Intensity, Number, Percent
from tileloupe.kernels.chain.parameters.tables import Rows
from tileloupe.tiles.pixels import Pixels

_STEEPEST_SLOPE = 3e38
_WIDEST_EXACT_SPAN = 2**16
_FLOAT64_IN_FLOAT32_STEPS = 2.0**-29


def _slope(run: float) -> float:
    return 1 / run if abs(run) * _STEEPEST_SLOPE > 1 else _STEEPEST_SLOPE


def _changes_nothing(image: ImageInfo, low: float, high: float, gamma: float) -> bool:
    """Whether the levels are the identity.

    Measuring from black would then only lose a wide type's small samples.
    """
    return (low, high, gamma) == (image.black, image.white, 1)


def levels_formula(image: ImageInfo, low: float, high: float, gamma: float = 1) -> Formula:
    # A narrow type keeps one expression, so that a slider's first step compiles nothing.
    if _changes_nothing(image, low, high, gamma) and image.span > _WIDEST_EXACT_SPAN:
        return Formula("clamp(v, black, white)", saturates=True)
    return Formula(
        "black + span * power(clamp((v - low) * slope, 0.0, 1.0), exponent)",
        {"span": image.span, "low": low, "slope": _slope(high - low), "exponent": 1 / gamma},
        largest_term=abs(image.black),
        saturates=True,
    )


def levels(v: Pixels, image: ImageInfo, low: float, high: float, gamma: float = 1) -> Pixels:
    if _changes_nothing(image, low, high, gamma):
        return np.clip(v, image.black, image.white)
    share = np.clip((v - low) / (high - low), 0, 1) if high != low else v > low
    return image.black + image.span * share ** (1 / gamma)


LEVELS = Filter(
    name="levels",
    summary="Black to white by clip((v - low) / (high - low), 0, 1) ** (1 / gamma)",
    parameters=(
        Intensity("low", Percent(0), "The value that becomes black"),
        Intensity("high", Percent(100), "The value that becomes white"),
        Number("gamma", 1, "Above 1 brightens the middle tones", 0.01, 10),
    ),
    formula=levels_formula,
    reference=levels,
)


def _sum_of_ends(image: ImageInfo) -> float:
    """Black plus white.

    For a signed type that is -1, though float rounding makes it 0 for int64.
    """
    return image.black + image.white or -1


INVERT = Filter(
    name="invert",
    summary="Swap black and white: black + white - v",
    formula=lambda image: Formula("ends - v", {"ends": _sum_of_ends(image)}),
    reference=lambda v, image: _sum_of_ends(image) - v,
    most_cover=AFFINE_COVER,
)


def threshold_formula(image: ImageInfo, level: float) -> Formula:
    expression = "pick(greaterThan(v, vec4(level)), vec4(white), vec4(black))"
    return Formula(expression, {"level": level}, saturates=True)


def threshold(v: Pixels, image: ImageInfo, level: float) -> Pixels:
    return np.where(v > level, image.white, image.black)


THRESHOLD = Filter(
    name="threshold",
    summary="White where v > level, else black",
    parameters=(Intensity("level", Percent(50), "The highest value that becomes black"),),
    formula=threshold_formula,
    reference=threshold,
)

LINEAR = Filter(
    name="linear",
    summary="Contrast and brightness: v * gain + offset",
    parameters=(
        Number("gain", 1, "The factor", -1e6, 1e6, usual=(0, 4)),
        Intensity("offset", Percent(0), "What is added afterwards", is_difference=True),
    ),
    formula=lambda image, **values: Formula("v * gain + offset", values),
    reference=lambda v, image, gain, offset: v * gain + offset,
    most_cover=AFFINE_COVER,
)


def _above_black(v: Pixels, image: ImageInfo) -> Pixels:
    return np.maximum(v - image.black, 0) / image.span


LOG = Filter(
    name="log",
    summary="Lift the shadows: black to white by log(1 + strength * u) / log(1 + strength)",
    parameters=(Number("strength", 255, "How much the shadows gain", 1, 65535),),
    formula=lambda image, strength: Formula(
        "black + scale * log2(1.0 + gain * max(v - black, 0.0))",
        {"gain": strength / image.span, "scale": image.span / math.log2(1 + strength)},
        largest_term=image.span / math.log2(1 + strength),
    ),
    reference=lambda v, image, strength: (
        image.black + image.span * np.log1p(strength * _above_black(v, image)) / np.log1p(strength)
    ),
)


def _curves_formula(image: ImageInfo, points: Rows) -> Formula:
    if image.black < -_WIDEST_EXACT_SPAN:
        return _curves_from_zero(image, points)
    terms, constants = ["vec4(start)"], {"start": points[0][1]}
    for n, ((left, low), (right, high)) in enumerate(pairwise(points)):
        # A clamp to 0 and 1 comes free with the multiplication.
        terms.append(f"rise{n} * clamp((v - left{n}) * slope{n}, 0.0, 1.0)")
        constants |= {f"rise{n}": high - low, f"left{n}": left, f"slope{n}": _slope(right - left)}
    return Formula(" + ".join(terms), constants, largest_term=abs(points[0][1]), saturates=True)


def _curves_from_zero(image: ImageInfo, points: Rows) -> Formula:
    """A wide signed type's small samples would vanish in a sum that began at black."""
    start = float(np.interp(0, *np.transpose(points)))
    terms, constants = ["vec4(start)"], {"start": start}
    for n, ((left, low), (right, high)) in enumerate(pairwise(points)):
        if left < 0 < right:
            terms.append(f"slope{n} * clamp(v, left{n}, right{n})")
            gain = (high - low) * _slope(right - left)
            constants |= {f"slope{n}": gain, f"left{n}": left, f"right{n}": right}
            continue
        near, away = (left, 1) if left >= 0 else (right, -1)
        terms.append(f"rise{n} * clamp((v - near{n}) * slope{n}, 0.0, 1.0)")
        rise, slope = away * (high - low), away * _slope(right - left)
        constants |= {f"rise{n}": rise, f"near{n}": near, f"slope{n}": slope}
    # The start itself was found in float64, from points that may lie at the type's ends.
    largest = max(abs(start), np.abs(points).max() * _FLOAT64_IN_FLOAT32_STEPS)
    return Formula(" + ".join(terms), constants, largest_term=largest, saturates=True)


_S_CURVE = tuple((Percent(x), Percent(y)) for x, y in ((0, 0), (25, 20), (75, 80), (100, 100)))

CURVES = Filter(
    name="curves",
    summary="Straight lines through the points, and level beyond the outer two",
    parameters=(Curve("points", _S_CURVE, "Pairs of sample values or percentages"),),
    formula=_curves_formula,
    reference=lambda v, image, points: np.interp(v, np.array(points)[:, 0], np.array(points)[:, 1]),
)


def _tonemap(v: Pixels, image: ImageInfo, exposure: float) -> Pixels:
    exposed = _above_black(v, image).astype(np.float64) * 2**exposure
    return image.black + image.span * exposed / (1 + exposed)


TONEMAP = Filter(
    name="tonemap",
    summary="Fit any brightness in: black to white by e / (1 + e), with e = u * 2 ** exposure",
    parameters=(
        Number("exposure", 1, "Each stop doubles the light", -20, 20, "stops", usual=(-8, 8)),
    ),
    formula=lambda image, exposure: Formula(
        "black + span * compressed(min(gain * max(v - black, 0.0), 1e30))",
        {"span": image.span, "gain": 2**exposure / image.span},
        largest_term=abs(image.black),
    ),
    reference=_tonemap,
)
