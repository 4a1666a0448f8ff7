"""The Gaussian and the box on OpenCV, by the rules on alpha and missing samples."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from tileloupe.kernels.cpu.opencv import library
from tileloupe.kernels.cpu.piece import Piece
from tileloupe.kernels.filters.references import weighted_average
from tileloupe.kernels.filters.smooth import gaussian_window
from tileloupe.tiles.pixels import LANES, Pixels

Blur = Callable[[Pixels], Pixels]
"""A separable mean of floats, into a new array."""

_WIDEST_DIRECT_BOX = 17


def gaussian(piece: Piece, sigma: float) -> Pixels:
    # Never GaussianBlur: on integers it rounds its weights, and is 2 levels off.
    return _average(piece, partial(_separable, weights=_gaussian_weights(sigma)))


def box(piece: Piece, radius: int) -> Pixels:
    samples, side = piece.samples, 2 * radius + 1
    if samples.dtype.kind == "f":
        # OpenCV's running sum would leave a residue of one large float in all that follow it.
        if side > _WIDEST_DIRECT_BOX:
            return _average(piece, partial(_box_by_doubling, radius=radius))
    elif not piece.is_weighted:
        return _running_mean(samples, side, -1 if piece.may_round else library().CV_32F)
    elif side > _WIDEST_DIRECT_BOX:
        return _average(piece, partial(_running_mean, side=side))
    return _average(piece, partial(_separable, weights=np.full(side, 1 / side)))


@lru_cache(maxsize=16)
def _gaussian_weights(sigma: float) -> Pixels:
    weights: Pixels = library().getGaussianKernel(2 * gaussian_window(sigma).halo + 1, sigma)
    return weights


def _separable(values: Pixels, weights: Pixels) -> Pixels:
    cv2 = library()
    blurred: Pixels = cv2.sepFilter2D(values, -1, weights, weights, borderType=cv2.BORDER_REPLICATE)
    return blurred.reshape(values.shape)


def _running_mean(whole_numbers: Pixels, side: int, depth: int = -1) -> Pixels:
    cv2 = library()
    mean: Pixels = cv2.boxFilter(
        whole_numbers, depth, (side, side), borderType=cv2.BORDER_REPLICATE
    )
    return mean.reshape(whole_numbers.shape)


def _box_by_doubling(values: Pixels, radius: int) -> Pixels:
    cv2, side = library(), 2 * radius + 1
    padded = cv2.copyMakeBorder(values, *[radius] * 4, cv2.BORDER_REPLICATE)
    # Columns first, since NumPy adds whole rows fastest.
    columns = _sums_down(padded.reshape(*padded.shape[:2], -1), side)
    mean: Pixels = _sums_down(columns.swapaxes(0, 1), side).swapaxes(0, 1) * (1 / side**2)
    return mean


def _sums_down(rows: Pixels, count: int) -> Pixels:
    """The sum of every `count` neighbouring rows, from sums of 1, 2, 4... `count` is odd."""
    height = len(rows) - count + 1
    total, done, run = rows[:height].copy("K"), 1, 1
    while 2 * run <= count:
        rows, run = rows[:-run] + rows[run:], 2 * run
        if count & run:
            total += rows[done : done + height]
            done += run
    return total


def _average(piece: Piece, blur: Blur) -> Pixels:
    if piece.sum_type is np.float64:
        blur = partial(_in_float64, blur)
    if piece.gaps is not None or piece.image.cover is not None:
        return weighted_average(piece.floats, piece.image, blur)
    return _weighted_by_alpha(piece, blur) if piece.is_weighted else blur(piece.floats)


def _in_float64(blur: Blur, values: Pixels) -> Pixels:
    return blur(values.astype(np.float64)).astype(np.float32)


def _weighted_by_alpha(piece: Piece, blur: Blur) -> Pixels:
    """F(c·a)/F(a) and F(a) from one blur, of the colours times alpha beside alpha itself."""
    values, black = piece.floats, piece.image.black
    alpha = values[..., -1] - black
    weighted = _spread(alpha, values.shape[2])
    weighted *= values
    if black:
        weighted[..., -1] = alpha
    sums = blur(weighted)
    totals = sums[..., -1].copy()
    sums /= _spread(totals, values.shape[2])
    if not totals.min() > 0:
        library().copyTo(values, (totals <= 0).view(np.uint8), sums)
        sums[..., -1] = totals
    if black:
        # From the stored alpha, whose small values a wide signed type would lose beside black.
        sums[..., -1:] = blur(values[..., -1:].copy())
    return sums


def _spread(plane: Pixels, channels: int) -> Pixels:
    """The plane in every channel but the last, which is 1. NumPy broadcasts this far slower."""
    cv2 = library()
    spread: Pixels = (
        cv2.cvtColor(plane, cv2.COLOR_GRAY2BGRA)
        if channels == LANES
        else cv2.merge([plane] * (channels - 1) + [np.ones_like(plane)])
    )
    return spread
