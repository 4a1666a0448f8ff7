"""Images as sources of regions."""

from functools import cached_property
from typing import Protocol

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect, divide_up
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.pyramid import halve

_MOST_PIXELS_REDUCED_AT_ONCE = 2**22


class Source(Protocol):
    """An upright image. Level 0 is full resolution, and each further level halves both sides."""

    name: str
    width: int
    height: int
    levels: int
    format: PixelFormat
    revision: int
    """Rises whenever the pixels change."""

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels: ...


def bounds_of(source: Source, level: int = 0) -> Rect:
    return Rect(0, 0, divide_up(source.width, 2**level), divide_up(source.height, 2**level))


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3) or 0 in shape:
        raise ImageError(
            f"an image is shaped (height, width) or (height, width, channels), with no side of 0; "
            f"this one is {shape}"
        )


class ArraySource:
    """An image that lies whole in host memory. Its reduced levels are computed as they are read."""

    def __init__(
        self,
        pixels: Pixels,
        name: str = "array",
        *,
        has_alpha: bool | None = None,
        bit_depth: int | None = None,
    ) -> None:
        check_shape(pixels.shape)
        self._pixels = np.atleast_3d(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))
        self.name = name
        self.height, self.width = self._pixels.shape[:2]
        self.levels = 1 + (divide_up(max(self.width, self.height), TILE_SIZE) - 1).bit_length()
        self.format = PixelFormat.of(self._pixels, has_alpha, bit_depth)
        self.revision = 0

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        region, bounds = Rect(x, y, width, height), bounds_of(self, level)
        if not (0 <= level < self.levels and bounds.contains(region)):
            raise ImageError(f"{region} at level {level} lies outside {self.name}")
        if level == 0:
            return self._pixels[region.slices_in(bounds)]
        if level == self.levels - 1:
            return self._coarsest[region.slices_in(bounds)]
        return self._reduced(region, level)

    @cached_property
    def _coarsest(self) -> Pixels:
        return self._reduced(bounds_of(self, self.levels - 1), self.levels - 1)

    def _reduced(self, region: Rect, level: int) -> Pixels:
        rows = max(_MOST_PIXELS_REDUCED_AT_ONCE // (region.width << 2 * level), 1)
        parts = []
        for y in range(region.y, region.bottom, rows):
            band = Rect(region.x, y, region.width, rows).clipped(region)
            finer = Rect(*(2 * side for side in band)).clipped(bounds_of(self, level - 1))
            parts.append(halve(self.read(*finer, level - 1), self.format))
        return np.concatenate(parts)


class RepeatedSource:
    """Another source's full resolution, repeated or cropped to a size and scaled to a type."""

    def __init__(self, original: Source, width: int, height: int, dtype: str | None = None) -> None:
        self.name, self.format = original.name, original.format
        self.width, self.height = width, height
        self.levels, self.revision = 1, 0
        kept = bounds_of(original).clipped(bounds_of(self))
        pixels, given = original.read(*kept), original.format
        if dtype and dtype != given.dtype:
            self.format = PixelFormat.of(np.empty((0, 0, given.channels), dtype), given.has_alpha)
            shares = (pixels.astype(np.float32) - given.black) / (given.white - given.black)
            pixels = quantize(shares * self.format.white, self.format)
        self._pixels = np.pad(
            pixels, ((0, height - kept.height), (0, width - kept.width), (0, 0)), "wrap"
        )

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return self._pixels[Rect(x, y, width, height).slices_in(bounds_of(self))]
