"""Reducing an image by one level."""

import numpy as np

from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize


def halve(pixels: Pixels, pixel_format: PixelFormat) -> Pixels:
    """Average blocks of 2x2, weighting colour by alpha and leaving missing samples out."""
    height, width = pixels.shape[:2]
    with np.errstate(all="ignore"):
        values = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge").astype("f4")
        if not (pixel_format.is_float or pixel_format.has_alpha):
            return quantize(_block_sums(values) / 4, pixel_format)
        present = np.isfinite(values)
        values[~present] = 0
        weights = present.astype("f4")
        plain = _block_sums(values) / _block_sums(weights)
        if not pixel_format.has_alpha:
            return quantize(plain, pixel_format)
        weights[..., :-1] *= values[..., -1:] - pixel_format.black
        totals = _block_sums(weights)
        weighted = _block_sums(values * weights) / totals
        return quantize(np.where(totals > 0, weighted, plain), pixel_format)


def _block_sums(values: Pixels) -> Pixels:
    rows = values[::2] + values[1::2]
    sums: Pixels = rows[:, ::2] + rows[:, 1::2]
    return sums
