"""Straight colour for filters, where a file stores colour multiplied by alpha.

A sample is divided by its cover, filtered, and multiplied by it again. The cover is alpha, raised
where the sample gives more light than that, so that light at alpha 0 is never multiplied away. Each
sample has its own, because one layer's channels may lie in different tiles.
shaders/common.glsl has the same for the GPU.
"""

import numpy as np

from tileloupe.kernels.chain.declaration import Filter, Formula
from tileloupe.kernels.chain.image_info import Excerpt
from tileloupe.tiles.pixels import Pixels


def cover_of(v: Pixels, image: Excerpt, most: float = 1) -> Pixels:
    """`most` is how far light may raise it. It is 1 in the channels that alpha is not in."""
    alpha = np.where(np.isfinite(v[..., -1:]), v[..., -1:] / image.white, 1)
    cover = np.fmax(alpha, np.fmin(np.abs(v) / image.white, most))
    return np.where(np.isin(image.channels, image.format.associated or ()), cover, 1)


def uncovered(v: Pixels, cover: Pixels) -> Pixels:
    straight: Pixels = np.divide(v, cover, out=v.copy(), where=cover > 0)
    return straight


def alpha_gain(before: Pixels, after: Pixels) -> Pixels:
    """What keeps a colour as it was, when its alpha has changed."""
    old, new = before[..., -1:], after[..., -1:]
    return np.where((old > 0) & np.isfinite(old) & np.isfinite(new), new / old, 1)


STRAIGHTEN = Filter(
    name="straighten",
    summary="The values that a whole-image filter maps, and so must measure",
    formula=lambda image: Formula("straight_colour(v)"),
    reference=lambda v, image: uncovered(v, cover_of(v, image)),
    most_cover=None,
)
