"""The filters that run on OpenCV. Any other runs its NumPy reference."""

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType

import numpy as np

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.cpu import averages, ranks, stencils
from tileloupe.kernels.cpu.opencv import library
from tileloupe.kernels.cpu.piece import Piece
from tileloupe.kernels.filters import calibrate, edges, shape, smooth
from tileloupe.tiles.pixels import Pixels

Routine = Callable[..., Pixels]
"""Takes a Piece and the filter's resolved parameters, and returns a new array.

That has the type of the piece's samples where it holds the result exactly, and otherwise floats.
"""

_ERODE, _DILATE = False, True


def _subtract_background(piece: Piece, sigma: float) -> Pixels:
    blurred = averages.gaussian(piece, sigma, is_result=False)
    return np.subtract(piece.floats, blurred, out=blurred)


def _unsharp(piece: Piece, sigma: float, amount: float) -> Pixels:
    detail = _subtract_background(piece, sigma)
    if amount != 1:
        detail *= amount
    detail += piece.floats
    return detail


def _top_hat(piece: Piece, radius: int) -> Pixels:
    opened = ranks.extremes(piece, radius, (_ERODE, _DILATE))
    if opened.dtype.kind == "i":  # The difference may not fit a signed type.
        return piece.floats - opened
    return np.subtract(piece.samples, opened, out=opened)


def _specks(piece: Piece, radius: int) -> Pixels:
    return piece.floats - ranks.extremes(piece, radius, shape.OPEN_THEN_CLOSE)


def _local_threshold(piece: Piece, sigma: float, offset: float) -> Pixels:
    white, black = np.float32(piece.image.white), np.float32(piece.image.black)
    return np.where(_subtract_background(piece, sigma) > offset, white, black)


def _remove_outliers(piece: Piece, radius: int, threshold: float) -> Pixels:
    cv2, median = library(), ranks.median(piece, radius)
    samples, rows = piece.samples, len(median)
    if samples.dtype.kind == "u":
        distance = np.maximum(samples, median) - np.minimum(samples, median)
        is_kept = distance <= int(min(float(np.float32(threshold)), np.iinfo(samples.dtype).max))
    else:
        is_kept = np.abs(piece.floats - median) <= threshold
    mask = is_kept.view(np.uint8).reshape(rows, -1)
    mended: Pixels = cv2.copyTo(samples.reshape(rows, -1), mask, median.reshape(rows, -1))
    return mended.reshape(samples.shape)


ROUTINES: Mapping[Filter, Routine] = MappingProxyType(
    {
        smooth.GAUSSIAN: averages.gaussian,
        smooth.BOX: averages.box,
        smooth.MEDIAN: ranks.median,
        edges.UNSHARP: _unsharp,
        edges.SOBEL: stencils.sobel,
        edges.LAPLACIAN: partial(stencils.convolve, matrix=((0, 1, 0), (1, -4, 1), (0, 1, 0))),
        edges.CONVOLVE: stencils.convolve,
        shape.ERODE: partial(ranks.extremes, greatest=(_ERODE,)),
        shape.DILATE: partial(ranks.extremes, greatest=(_DILATE,)),
        shape.OPEN: partial(ranks.extremes, greatest=(_ERODE, _DILATE)),
        shape.CLOSE: partial(ranks.extremes, greatest=(_DILATE, _ERODE)),
        shape.TOP_HAT: _top_hat,
        shape.SPECKS: _specks,
        calibrate.LOCAL_THRESHOLD: _local_threshold,
        calibrate.SUBTRACT_BACKGROUND: _subtract_background,
        calibrate.REMOVE_OUTLIERS: _remove_outliers,
    }
)
