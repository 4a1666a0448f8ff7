"""The Gaussian and the box on OpenCV, by the rules on alpha and missing samples."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from tileloupe.kernels.cpu.opencv import library
from tileloupe.kernels.cpu.piece import Piece
from tileloupe.kernels.filters.references import weighted_average
from tileloupe.kernels.filters.smooth import gaussian_window
from tileloupe.tiles.pixels import Pixels

Blur = Callable[[Pixels], Pixels]
"""A separable mean, as a new array of floats."""

_WIDEST_DIRECT_BOX = 9
# float64 has 29 bits more than float32. One is kept in hand.
_SPARE_BITS = 28


def gaussian(piece: Piece, sigma: float, is_result: bool = True) -> Pixels:
    """Without `is_result`, it is a part of another filter, and is never rounded."""
    # Never GaussianBlur: on integers it rounds its weights, and is 2 levels off.
    blur = partial(_separable, weights=_gaussian_weights(sigma))
    may_round = is_result and piece.may_round
    if may_round and piece.samples.dtype == np.uint8 and not piece.is_weighted:
        return blur(piece.samples, keeps_type=True)
    return _average(piece, blur, may_round)


def box(piece: Piece, radius: int) -> Pixels:
    samples, side = piece.samples, 2 * radius + 1
    is_integer, blur = samples.dtype.kind != "f", partial(_running_mean, side=side)
    if is_integer and piece.may_round and not piece.is_weighted:
        return blur(samples, keeps_type=True)
    if side <= _WIDEST_DIRECT_BOX and (piece.is_weighted or not is_integer):
        blur = partial(_separable, weights=np.full(side, 1 / side))
    elif not is_integer:
        blur = partial(_wide_box_of_floats, radius=radius)
    return _average(piece, blur, piece.may_round)


@lru_cache(maxsize=16)
def _gaussian_weights(sigma: float) -> Pixels:
    weights: Pixels = library().getGaussianKernel(2 * gaussian_window(sigma).halo + 1, sigma)
    return weights


def _separable(samples: Pixels, weights: Pixels, keeps_type: bool = False) -> Pixels:
    if samples.dtype.itemsize == 2:  # OpenCV's loops over these are slower than converting first.
        samples = samples.astype(np.float32)
    cv2, depth = library(), _depth(samples, keeps_type)
    blurred: Pixels = cv2.sepFilter2D(
        samples, depth, weights, weights, borderType=cv2.BORDER_REPLICATE
    )
    return blurred.reshape(samples.shape)


def _running_mean(samples: Pixels, side: int, keeps_type: bool = False) -> Pixels:
    cv2, depth = library(), _depth(samples, keeps_type)
    mean: Pixels = cv2.boxFilter(samples, depth, (side, side), borderType=cv2.BORDER_REPLICATE)
    return mean.reshape(samples.shape)


def _depth(samples: Pixels, keeps_type: bool) -> int:
    """OpenCV's code for the type of a mean."""
    return -1 if keeps_type or samples.dtype.kind == "f" else int(library().CV_32F)


def _wide_box_of_floats(values: Pixels, radius: int) -> Pixels:
    if _running_sum_is_accurate(values, radius):
        return _running_mean(values, 2 * radius + 1)
    return _box_by_doubling(values, radius)


def _running_sum_is_accurate(values: Pixels, radius: int) -> bool:
    """Whether OpenCV's box filter can be trusted with these values.

    It adds samples to a float64 sum and takes them out again, so a bright one leaves a rounding
    error behind. That shows only in a window of faint samples, and not if those are all 0.
    """
    sizes = np.abs(values)
    faint = np.count_nonzero(sizes <= sizes.max() * ((2 * radius + 1) ** 2 / 2**_SPARE_BITS))
    return bool(faint < (radius + 1) ** 2 or faint == np.count_nonzero(sizes == 0))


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


def _average(piece: Piece, blur: Blur, may_round: bool = False) -> Pixels:
    if piece.sum_type is np.float64:
        blur = partial(_in_float64, blur)
    if piece.gaps is not None or piece.image.cover is not None:
        return weighted_average(piece.floats, piece.image, blur)
    return _weighted_by_alpha(piece, blur, may_round) if piece.is_weighted else blur(piece.samples)


def _in_float64(blur: Blur, values: Pixels) -> Pixels:
    return blur(values.astype(np.float64)).astype(np.float32)


def _weighted_by_alpha(piece: Piece, blur: Blur, may_round: bool) -> Pixels:
    """F(c·a)/F(a) and F(a). Plane by plane, since NumPy is slow to broadcast over channels."""
    cv2, black = library(), piece.image.black
    is_8_bit = piece.samples.dtype == np.uint8  # Its products fit 16 bits.
    *colours, alpha = cv2.split(piece.samples if is_8_bit else piece.floats)
    weights = alpha - black if black else alpha
    totals = blur(weights)
    are_clear = None if totals.min() > 0 else (totals <= 0).view(np.uint8)
    rounds = is_8_bit and may_round
    planes = []
    for colour in colours:
        sums = blur(np.multiply(colour, weights, dtype=np.uint16 if is_8_bit else None))
        plane = cv2.divide(sums, totals, dtype=cv2.CV_8U if rounds else -1)
        if are_clear is not None:
            cv2.copyTo(colour.astype(plane.dtype, copy=False), are_clear, plane)
        planes.append(plane)
    blurred_alpha = blur(alpha) if black else totals
    planes.append(cv2.convertScaleAbs(blurred_alpha) if rounds else blurred_alpha)
    merged: Pixels = cv2.merge(planes)
    return merged
