"""Filters that bring out detail."""

from functools import partial

import numpy as np

from tileloupe.kernels.chain.declaration import Filter, Formula
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Matrix, Number
from tileloupe.kernels.chain.parameters.tables import Rows
from tileloupe.kernels.compile.neighbourhoods import Stencil, Sweep
from tileloupe.kernels.filters.references import ndimage, spoiled_by_gaps, square
from tileloupe.kernels.filters.smooth import gaussian, gaussian_window, sigma_parameter
from tileloupe.tiles.pixels import Pixels

UNSHARP = Filter(
    name="unsharp",
    summary="Sharpen: v + amount * (v - gaussian(v))",
    parameters=(sigma_parameter(2), Number("amount", 1, "How much detail is added", 0, 10)),
    window=gaussian_window,
    formula=lambda image, sigma, amount: Formula("v + amount * (v - window)", {"amount": amount}),
    reference=lambda v, image, sigma, amount: v + amount * (v - gaussian(v, image, sigma)),
)


def _sobel_of_planes(v: Pixels) -> Pixels:
    sobel = partial(ndimage().sobel, mode="nearest")
    return np.dstack([np.hypot(sobel(plane, 0), sobel(plane, 1)) for plane in np.moveaxis(v, 2, 0)])


SOBEL = Filter(
    name="sobel",
    summary="Find edges: the length of the Sobel gradient",
    window=lambda: Stencil(Sweep("sobel", (1, 1))),
    reference=lambda v, image: spoiled_by_gaps(v, square(1), _sobel_of_planes),
)


def _laplace_of_planes(v: Pixels) -> Pixels:
    return np.dstack([ndimage().laplace(plane, mode="nearest") for plane in np.moveaxis(v, 2, 0)])


def _convolution_window(matrix: Rows) -> Stencil:
    rows, columns = len(matrix), len(matrix[0])
    weights = tuple(weight for row in matrix for weight in row)
    shape = ("ROWS", rows), ("COLUMNS", columns)
    return Stencil(Sweep("convolve", (columns // 2, rows // 2), (0,), weights, len(weights), shape))


LAPLACIAN = Filter(
    name="laplacian",
    summary="Find edges: the four nearest neighbours less 4 * v",
    window=lambda: _convolution_window(((0, 1, 0), (1, -4, 1), (0, 1, 0))),
    reference=lambda v, image: spoiled_by_gaps(v, square(1), _laplace_of_planes),
)


def _convolve(v: Pixels, image: ImageInfo, matrix: Rows) -> Pixels:
    weights = np.array(matrix, np.float64)[..., None]
    # SciPy drops weights below its own epsilon.
    scale = np.abs(weights).max() or 1
    convolve = partial(ndimage().convolve, weights=weights / scale, output="f8", mode="nearest")
    return spoiled_by_gaps(v, weights.shape, lambda known: scale * convolve(known))


CONVOLVE = Filter(
    name="convolve",
    summary="Convolve with a matrix, which is flipped and not normalised",
    parameters=(
        Matrix("matrix", ((0, -1, 0), (-1, 5, -1), (0, -1, 0)), "The weights, row by row"),
    ),
    window=_convolution_window,
    reference=_convolve,
)
