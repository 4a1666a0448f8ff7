"""The least, the greatest and the median of a square on OpenCV. They keep the samples' type."""

import numpy as np

from tileloupe.kernels.cpu.opencv import library
from tileloupe.kernels.cpu.piece import Piece
from tileloupe.kernels.cpu.stencils import with_gaps_spread
from tileloupe.kernels.filters import smooth
from tileloupe.tiles.pixels import Pixels

_WIDEST_MEDIAN_OF_ANY_TYPE = 2


def extremes(piece: Piece, radius: int, greatest: tuple[bool, ...]) -> Pixels:
    cv2, samples = library(), piece.samples
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    for dilates in greatest:
        if piece.gaps is not None:
            samples = np.where(piece.gaps, -np.inf if dilates else np.inf, samples)
        apply = cv2.dilate if dilates else cv2.erode
        samples = apply(samples, square, borderType=cv2.BORDER_REPLICATE).reshape(samples.shape)
    return samples


def median(piece: Piece, radius: int) -> Pixels:
    samples, side = piece.known, 2 * radius + 1
    if radius <= _WIDEST_MEDIAN_OF_ANY_TYPE:
        found = library().medianBlur(samples, side)
    elif samples.dtype != np.uint8:
        found = smooth.median(samples, piece.image, radius)
    elif samples.shape[2] == 2:  # OpenCV's wide median takes 1, 3 or 4 channels.
        found = np.dstack([library().medianBlur(samples[..., n].copy(), side) for n in (0, 1)])
    else:
        found = library().medianBlur(samples, side)
    return with_gaps_spread(piece, found.reshape(samples.shape), side, side)
