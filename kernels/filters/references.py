"""The pixel rules on alpha and missing samples, for the references that read a window."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tileloupe.kernels.chain.image_info import Excerpt, ImageInfo
from tileloupe.kernels.filters.cover import cover_of, uncovered
from tileloupe.tiles.pixels import Pixels


def ndimage() -> Any:
    """Import scipy.ndimage on first use.

    It is slow to load, and a window on a GPU never needs it.
    """
    from scipy import ndimage

    return ndimage


def square(radius: int) -> tuple[int, int, int]:
    return 2 * radius + 1, 2 * radius + 1, 1


def known_and_weights(v: Pixels, image: ImageInfo) -> tuple[Pixels, Pixels]:
    """The samples with 0 for missing ones, and their weights: 0 if missing, alpha for colour."""
    present = np.isfinite(v)
    known, weights = np.where(present, v, 0), present.astype(np.float32)
    if image.format.has_straight_alpha:
        weights[..., :-1] *= known[..., -1:] - image.black
    return known, weights


def weighted_average(v: Pixels, image: ImageInfo, blur: Callable[[Pixels], Pixels]) -> Pixels:
    if isinstance(image, Excerpt) and image.cover is not None:
        stored = weighted_average(v * image.cover, replace(image, cover=None), blur)
        return uncovered(stored, cover_of(stored, image))
    if not image.format.has_straight_alpha and np.isfinite(v).all():
        return blur(v)
    known, weights = known_and_weights(v, image)
    totals = blur(weights)
    return np.where(totals > 0, blur(known * weights) / totals, v)


def spoiled_by_gaps(v: Pixels, size: tuple[int, ...], apply: Callable[[Pixels], Pixels]) -> Pixels:
    """Apply a filter whose result is missing wherever its window holds a missing sample."""
    missing = ~np.isfinite(v)
    if not missing.any():
        return apply(v)
    gaps = ndimage().convolve(missing.astype(np.float32), np.ones(size), mode="nearest")
    return np.where(gaps > 0, np.nan, apply(np.where(missing, 0, v)))
