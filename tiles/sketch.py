"""A small picture of a whole image, to show while its pyramid is being built."""

import math

import numpy as np

from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.pyramid_source import PyramidSource
from tileloupe.tiles.series import is_turned
from tileloupe.tiles.source import ArraySource, Source, bounds_of

_LEVELS = 3
_DECODED_BYTES = 48 * 2**20


def sketch_level(source: Source) -> int:
    return max(source.levels - _LEVELS, 0)


class Sketch(Source):
    """A rough stand-in for a source. It has the image's size, but only its coarsest levels."""

    def __init__(self, of: Source, pixels: Pixels) -> None:
        self.name, self.format, self.levels = of.name, of.format, of.levels
        self.width, self.height = of.width, of.height
        self._small = ArraySource(pixels)
        self._small.format = of.format

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return self._small.read(x, y, width, height, level - sketch_level(self))

    def stand_in(self, level: int) -> Source | None:
        return self if level >= sketch_level(self) else None


def rough_pixels(source: PyramidSource, level: int) -> Pixels:
    """The sketch's level, from samples in only as many chunks of `level` as decode in a moment."""
    bounds, wanted = bounds_of(source, level), bounds_of(source, sketch_level(source))
    raster = source.frame.raster(source.file_levels[level])
    across, down = raster.chunk_counts[:: -1 if is_turned(source.frame.series.orientation) else 1]
    chunks = max(_DECODED_BYTES // (math.prod(raster.chunk_size) * source.format.pixel_bytes), 1)
    if across == 1:
        rows = _spread(wanted.height if down <= chunks else chunks, bounds.height)
        columns = _spread(wanted.width, bounds.width)
        samples = np.vstack([source.read(0, y, bounds.width, 1, level)[:, columns] for y in rows])
    elif down == 1:
        columns = _spread(wanted.width if across <= chunks else chunks, bounds.width)
        rows = _spread(wanted.height, bounds.height)
        samples = np.hstack([source.read(x, 0, 1, bounds.height, level)[rows] for x in columns])
    else:
        columns, rows = (_spread(math.isqrt(chunks), side) for side in bounds[2:])
        samples = np.array([[source.read(x, y, 1, 1, level)[0, 0] for x in columns] for y in rows])
    height, width = samples.shape[:2]
    return samples[_spread(wanted.height, height)][:, _spread(wanted.width, width)]


def _spread(count: int, length: int) -> list[int]:
    return [(2 * step + 1) * length // (2 * count) for step in range(count)]
