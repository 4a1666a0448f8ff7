"""Convolution and the Sobel gradient on OpenCV."""

import numpy as np

from tileloupe.kernels.chain.parameters.tables import Rows
from tileloupe.kernels.cpu.opencv import library
from tileloupe.kernels.cpu.piece import Piece
from tileloupe.tiles.pixels import Pixels

# From 50 weights on, OpenCV may take a Fourier transform, in which one wild sample spoils all.
_MOST_DIRECT_WEIGHTS = 49
# Larger weights may cancel, and leave rounding errors of more than a 16-bit level.
_MOST_GAIN_IN_FLOAT32 = 16
# float32 holds the square of a length in this range, and of one that is 1e-8 of it.
_SHORTEST, _LONGEST = 1e-10, 1e18


def convolve(piece: Piece, matrix: Rows) -> Pixels:
    sum_type = np.float64 if np.abs(matrix).sum() > _MOST_GAIN_IN_FLOAT32 else piece.sum_type
    cv2, values = library(), piece.known.astype(sum_type, copy=False)
    weights = np.array(matrix, sum_type)[::-1, ::-1]
    rows, columns = weights.shape
    above, left = (rows - 1) // 2, (columns - 1) // 2
    border = cv2.BORDER_REPLICATE
    if weights.size <= _MOST_DIRECT_WEIGHTS:
        total = cv2.filter2D(values, -1, weights, anchor=(left, above), borderType=border)
    else:
        padded = cv2.copyMakeBorder(values, above, rows - 1 - above, 0, 0, border)
        total, step = 0, _MOST_DIRECT_WEIGHTS // columns
        for top in range(0, rows, step):
            strip = weights[top : top + step]
            part = padded[top : top + len(values) + len(strip) - 1]
            sums = cv2.filter2D(part, -1, strip, anchor=(left, 0), borderType=border)
            total += sums[: len(values)]
    return with_gaps_spread(piece, total.reshape(values.shape), rows, columns)


def sobel(piece: Piece) -> Pixels:
    cv2, values = library(), piece.known.astype(piece.sum_type, copy=False)
    across = cv2.Sobel(values, -1, 1, 0, borderType=cv2.BORDER_REPLICATE)
    # In two steps. OpenCV would smooth first, and round away a small slope on a high level.
    down = cv2.Sobel(values, -1, 0, 1, ksize=1, borderType=cv2.BORDER_REPLICATE)
    down = cv2.filter2D(down, -1, np.array([[1.0, 2, 1]]), borderType=cv2.BORDER_REPLICATE)
    # The last bit of cv2.magnitude depends on where the arrays lie in memory.
    length = np.square(across)
    length += np.square(down)
    np.sqrt(length, out=length)
    if piece.samples.dtype.kind == "f" and not _SHORTEST < length.max() < _LONGEST:
        length = np.hypot(across, down)
    return with_gaps_spread(piece, length.reshape(values.shape), 3, 3)


def with_gaps_spread(piece: Piece, result: Pixels, rows: int, columns: int) -> Pixels:
    """Make a result missing wherever its window, of this size, holds a missing sample."""
    if piece.gaps is not None:
        window, anchor = np.ones((rows, columns), np.uint8), ((columns - 1) // 2, (rows - 1) // 2)
        reached = library().dilate(piece.gaps.view(np.uint8), window, anchor=anchor)
        result[reached.reshape(result.shape).view(bool)] = np.nan
    return result
