"""A series whose reader fetches a part of one plane at a time."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Axis, Metadata, PixelSize, Spacing
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.series import Raster, Series, Size

Place = tuple[int, ...]
"""Where a plane lies: an index for each axis."""


class _Plane(Raster):
    decodes_whole = True

    def __init__(self, size: Size, chunk_size: Size, read: Callable[[Rect], Pixels]) -> None:
        self.size, self._read = size, read
        self.chunk_size = min(chunk_size[0], size[0]), min(chunk_size[1], size[1])

    def decode(self, chunk: Rect) -> Pixels:
        return self._read(chunk)


def plane_series(
    read: Callable[[Place, int, Rect], Pixels],
    layout: PixelFormat,
    level_sizes: Sequence[Size],
    chunk_size: Size,
    axes: Sequence[Axis],
    metadata: Metadata,
    orientation: int = 1,
) -> Series:
    """`read` takes a place, a level, and a chunk or the whole plane.

    A place counts the axes of size 1 too.
    """
    sizes = [axis.size for axis in axes]
    if min(*sizes, *level_sizes[0]) < 1:
        raise ImageError("it has no pixels")

    def raster(frame: int, level: int) -> Raster:
        place = tuple(map(int, np.unravel_index(frame, sizes)))
        return _Plane(level_sizes[level], chunk_size, partial(read, place, level))

    return Series(
        format=layout,
        level_sizes=tuple(level_sizes),
        raster=raster,
        axes=tuple(axis for axis in axes if axis.size > 1),
        orientation=orientation,
        metadata=metadata,
    )


def known_pixel_size(x: float, y: float, unit: str) -> PixelSize | None:
    """Instruments write zero, a negative number or NaN for a size that they do not know."""
    return PixelSize(x, y, unit) if 0 < x < math.inf and 0 < y < math.inf else None


def known_spacing(size: float, unit: str) -> Spacing | None:
    return Spacing(size, unit) if 0 < size < math.inf else None
