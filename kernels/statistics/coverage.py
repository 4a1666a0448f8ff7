"""Which pixels have their centres inside a shape.

Each answer is worked out from the pixel's own position in the image, so it is the same in any
block. Positions count from the image's top left corner.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.grid import Rect

Mask = NDArray[np.bool_]
Positions = NDArray[np.float64]
"""Shaped (count, 2), as x and y."""

_CROSSINGS_AT_ONCE = 2**18


def first_pixel_from(position: NDArray[np.float64]) -> NDArray[np.int64]:
    """The first column or row whose centre is not before the position."""
    return np.ceil(position - 0.5).astype(np.int64)


class PolygonCoverage:
    """The inside of closed rings, by the even-odd rule: a ring within another is a hole."""

    def __init__(self, rings: Sequence[Positions]) -> None:
        starts = np.concatenate(rings)
        ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])
        goes_down = (starts[:, 1] < ends[:, 1])[:, None]
        tops, bottoms = np.where(goes_down, starts, ends), np.where(goes_down, ends, starts)
        crosses_a_row = first_pixel_from(tops[:, 1]) < first_pixel_from(bottoms[:, 1])
        (self._x, self._y), (end_x, end_y) = tops[crosses_a_row].T, bottoms[crosses_a_row].T
        self._first_row, self._end_row = first_pixel_from(self._y), first_pixel_from(end_y)
        self._slope = (end_x - self._x) / (end_y - self._y)
        self._left, self._right = np.minimum(self._x, end_x), np.maximum(self._x, end_x)

    def mask(self, block: Rect) -> Mask:
        """A pixel is inside if its row has crossed an odd number of edges on the way to it."""
        first = self._first_row.clip(block.y, block.bottom)
        end = self._end_row.clip(block.y, block.bottom)
        # Only the lowest bit counts, so these may overflow.
        crossings = np.zeros((block.height, block.width + 1), np.uint8)

        is_before = self._right < block.x
        changes = np.concatenate([first[is_before], end[is_before]]) - block.y
        crossings[:, 0] = np.bincount(changes, minlength=block.height + 1).cumsum()[:-1] % 2

        within = np.flatnonzero((first < end) & ~is_before & (self._left < block.right))
        step = max(_CROSSINGS_AT_ONCE // max(block.height, 1), 1)
        for at in range(0, len(within), step):
            edges = within[at : at + step]
            rows, columns = self._crossings(edges, first[edges], end[edges])
            places = (rows - block.y) * (block.width + 1) + (columns - block.x).clip(0, block.width)
            np.add.at(crossings.reshape(-1), places, np.uint8(1))
        return np.logical_xor.accumulate((crossings[:, :-1] & 1).view(bool), axis=1)

    def _crossings(
        self, edges: NDArray[np.intp], first: NDArray[np.int64], end: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each edge's rows from `first` to before `end`, and the first column past it in each."""
        counts = end - first
        rows = np.arange(counts.sum()) + np.repeat(end - counts.cumsum(), counts)
        x, y, slope = (np.repeat(each[edges], counts) for each in (self._x, self._y, self._slope))
        return rows, first_pixel_from(x + (rows + 0.5 - y) * slope)


class EllipseCoverage:
    """The inside of the ellipse that touches the middle of each side of a parallelogram."""

    def __init__(self, corners: Positions) -> None:
        self._centre, (ux, uy), (vx, vy) = ellipse_axes(corners)
        self._half_height = math.hypot(uy, vy)
        self._half_chord = abs(ux * vy - uy * vx) / self._half_height
        self._lean = (ux * uy + vx * vy) / self._half_height**2

    @property
    def extremes(self) -> Positions:
        """The top left and the bottom right of the upright box around it."""
        half_width = math.hypot(self._half_chord, self._lean * self._half_height)
        half = np.array([half_width, self._half_height])
        return np.array([self._centre - half, self._centre + half])

    def mask(self, block: Rect) -> Mask:
        down = np.arange(block.y, block.bottom)[:, None] + 0.5 - self._centre[1]
        half = self._half_chord * np.sqrt((1 - (down / self._half_height) ** 2).clip(0))
        middle, columns = self._centre[0] + down * self._lean, np.arange(block.x, block.right)
        first, end = first_pixel_from(middle - half), first_pixel_from(middle + half)
        return (first <= columns) & (columns < end)


def ellipse_axes(corners: Positions) -> Positions:
    """A parallelogram's centre, and the steps from there to the middles of two adjacent sides."""
    first, second, third, _ = corners
    return np.array([(first + third) / 2, (second - first) / 2, (third - second) / 2])
