"""Blurs, and the median."""

import math
from functools import partial
from itertools import product

import numpy as np

from tileloupe.kernels.chain.declaration import Filter, Scope
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Intensity, Number, Percent
from tileloupe.kernels.chain.parameters.numbers import radius_parameter
from tileloupe.kernels.compile.neighbourhoods import Average, Median, Stencil, Sweep
from tileloupe.kernels.filters.references import (
    known_and_weights,
    ndimage,
    spoiled_by_gaps,
    square,
    weighted_average,
)
from tileloupe.tiles.pixels import Pixels

MAX_MEDIAN_RADIUS = 7
_TRUNCATE_SIGMAS = 4
_MAX_BILATERAL_RADIUS = 15
_LEAST_SIGMA = 1e-15
# Lets a transparent pixel with no like neighbour keep its colour. bilateral.glsl has it too.
_LEAST_OWN_WEIGHT = 1e-20


def sigma_parameter(default: float) -> Number:
    return Number("sigma", default, "The Gaussian's standard deviation", 0, 64, "px")


def gaussian_window(sigma: float, **_: object) -> Average:
    radius = int(_TRUNCATE_SIGMAS * sigma + 0.5)
    if not radius:
        return Average((1.0,))
    weights = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return Average(tuple((weights / (2 * weights.sum() - weights[0])).tolist()))


def gaussian(v: Pixels, image: ImageInfo, sigma: float) -> Pixels:
    options = {"sigma": (sigma, sigma, 0), "mode": "nearest", "truncate": _TRUNCATE_SIGMAS}
    return weighted_average(v, image, partial(ndimage().gaussian_filter, **options))


GAUSSIAN = Filter(
    name="gaussian",
    summary="Blur with a Gaussian that is cut off at 4 sigma",
    parameters=(sigma_parameter(2),),
    window=gaussian_window,
    reference=gaussian,
    scope=Scope.WITH_ALPHA,
    most_cover=None,
)


def _box(v: Pixels, image: ImageInfo, radius: int) -> Pixels:
    # Not uniform_filter: its running sum leaves a residue where everything is transparent.
    mean = partial(
        ndimage().correlate1d, weights=np.full(2 * radius + 1, 1 / (2 * radius + 1)), mode="nearest"
    )
    return weighted_average(v, image, lambda samples: mean(mean(samples, axis=0), axis=1))


BOX = Filter(
    name="box",
    summary="Blur to the mean of a square",
    parameters=(radius_parameter(2, Average.MAX_RADIUS),),
    window=lambda radius: Average((1 / (2 * radius + 1),) * (radius + 1)),
    reference=_box,
    scope=Scope.WITH_ALPHA,
    most_cover=None,
)


def median(v: Pixels, image: ImageInfo, radius: int) -> Pixels:
    size = square(radius)
    return spoiled_by_gaps(v, size, partial(ndimage().median_filter, size=size, mode="nearest"))


MEDIAN = Filter(
    name="median",
    summary="Remove noise with the median of a square",
    parameters=(radius_parameter(1, MAX_MEDIAN_RADIUS),),
    window=Median,
    reference=median,
)


def _bilateral_radius(sigma_space: float) -> int:
    return min(math.ceil(2 * sigma_space), _MAX_BILATERAL_RADIUS)


def _bilateral_window(sigma_space: float, sigma_range: float) -> Stencil:
    radius = _bilateral_radius(sigma_space)
    # The shader raises 2 to minus the square of a scaled distance.
    scales = [
        math.sqrt(math.log2(math.e) / 2) / max(sigma, _LEAST_SIGMA)
        for sigma in (sigma_space, sigma_range)
    ]
    return Stencil(Sweep("bilateral", (radius, radius), table=tuple(scales), table_capacity=2))


def _bilateral(v: Pixels, image: ImageInfo, sigma_space: float, sigma_range: float) -> Pixels:
    radius, (height, width) = _bilateral_radius(sigma_space), v.shape[:2]
    sigma_space, sigma_range = max(sigma_space, _LEAST_SIGMA), max(sigma_range, _LEAST_SIGMA)
    border = (radius, radius), (radius, radius), (0, 0)
    known, weights = (np.pad(plane, border, "edge") for plane in known_and_weights(v, image))
    totals: Pixels = np.full(v.shape, _LEAST_OWN_WEIGHT)
    sums: Pixels = totals * v
    for down, across in product(range(2 * radius + 1), repeat=2):
        moved = np.s_[down : down + height, across : across + width]
        nearness = math.exp(-0.5 * (math.hypot(down - radius, across - radius) / sigma_space) ** 2)
        weight = nearness * weights[moved] * np.exp(-0.5 * ((known[moved] - v) / sigma_range) ** 2)
        sums += weight * known[moved]
        totals += weight
    return np.divide(sums, totals, out=sums)


BILATERAL = Filter(
    name="bilateral",
    summary="Blur but keep edges, channel by channel, to radius ceil(2 * sigma_space), at most 15",
    parameters=(
        Number("sigma_space", 2, "How far neighbours count", 0, 64, "px", usual=(0, 7.5)),
        Intensity(
            "sigma_range",
            Percent(10),
            "How different a neighbour may be",
            is_difference=True,
            may_be_negative=False,
        ),
    ),
    window=_bilateral_window,
    reference=_bilateral,
    scope=Scope.WITH_ALPHA,
    most_cover=None,
)
