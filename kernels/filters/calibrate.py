"""Filters that take away what the instrument added."""

import numpy as np

from tileloupe.kernels.chain.declaration import Filter, Formula
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Intensity, Percent
from tileloupe.kernels.chain.parameters.numbers import radius_parameter
from tileloupe.kernels.compile.neighbourhoods import Median
from tileloupe.kernels.filters import smooth
from tileloupe.tiles.pixels import Pixels

SUBTRACT_BACKGROUND = Filter(
    name="subtract-background",
    summary="Remove uneven light: v - gaussian(v)",
    parameters=(smooth.sigma_parameter(16),),
    window=smooth.gaussian_window,
    formula=lambda image, sigma: Formula("v - window"),
    reference=lambda v, image, sigma: v - smooth.gaussian(v, image, sigma),
)


def _remove_outliers(v: Pixels, image: ImageInfo, radius: int, threshold: float) -> Pixels:
    median = smooth.median(v, image, radius)
    return np.where(np.abs(v - median) <= threshold, v, median)


REMOVE_OUTLIERS = Filter(
    name="remove-outliers",
    summary="Mend hot and cold pixels: the median, where v is further from it than the threshold",
    parameters=(
        radius_parameter(1, smooth.MAX_MEDIAN_RADIUS),
        Intensity(
            "threshold",
            Percent(20),
            "The largest difference that is left alone",
            is_difference=True,
            may_be_negative=False,
        ),
    ),
    window=lambda radius, threshold: Median(radius),
    formula=lambda image, radius, threshold: Formula(
        "pick(present(window), pick(greaterThan(abs(v - window), vec4(limit)), window, v), window)",
        {"limit": threshold},
    ),
    reference=_remove_outliers,
)


def _local_threshold(v: Pixels, image: ImageInfo, sigma: float, offset: float) -> Pixels:
    return np.where(v - smooth.gaussian(v, image, sigma) > offset, image.white, image.black)


LOCAL_THRESHOLD = Filter(
    name="local-threshold",
    summary="Threshold under uneven light: white where v > gaussian(v) + offset, else black",
    parameters=(
        smooth.sigma_parameter(16),
        # At 0, rounding would decide whether a flat area is above its own mean.
        Intensity("offset", Percent(0.001), "How far above its surroundings", is_difference=True),
    ),
    window=smooth.gaussian_window,
    formula=lambda image, sigma, offset: Formula(
        "pick(greaterThan(v - window, vec4(offset)), vec4(white), vec4(black))",
        {"offset": offset},
        saturates=True,
    ),
    reference=_local_threshold,
)
