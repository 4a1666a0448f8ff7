"""Blurs."""

from collections.abc import Callable

import numpy as np

from tileloupe.kernels.declaration import Filter, Formula
from tileloupe.kernels.parameters import Number
from tileloupe.kernels.windows import Average
from tileloupe.tiles.pixels import PixelFormat, Pixels

_TRUNCATE_SIGMAS = 4


def sigma_parameter(default: float) -> Number:
    return Number("sigma", default, 0, 64, "The Gaussian's standard deviation", "px")


def gaussian_window(sigma: float) -> Average:
    radius = int(_TRUNCATE_SIGMAS * sigma + 0.5)
    if not radius:
        return Average((1.0,))
    weights = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return Average(tuple((weights / (2 * weights.sum() - weights[0])).tolist()))


def weighted_average(v: Pixels, image: PixelFormat, blur: Callable[[Pixels], Pixels]) -> Pixels:
    """Apply a linear blur so that missing samples count for nothing and colour counts by alpha."""
    present = np.isfinite(v)
    if present.all() and not image.has_alpha:
        return blur(v)
    known = np.where(present, v, 0)
    weights = present.astype(np.float32)
    if image.has_alpha:
        weights[..., :-1] *= known[..., -1:] - image.black
    totals = blur(weights)
    return np.where(totals > 0, blur(known * weights) / totals, v)


def gaussian(v: Pixels, image: PixelFormat, sigma: float) -> Pixels:
    from scipy import ndimage

    return weighted_average(
        v,
        image,
        lambda samples: ndimage.gaussian_filter(
            samples, (sigma, sigma, 0), mode="nearest", truncate=_TRUNCATE_SIGMAS
        ),
    )


GAUSSIAN = Filter(
    "gaussian",
    "Blur with a Gaussian",
    (sigma_parameter(2),),
    lambda sigma: Formula("window", window=gaussian_window(sigma)),
    gaussian,
    changes_alpha=True,
)
