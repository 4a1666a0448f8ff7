"""What a reader gives: series of frames, whose levels are decoded chunk by chunk."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.metadata import Axis, Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels

Size = tuple[int, int]
"""Width and height."""


class Raster(ABC):
    """One level of one frame, as stored. A chunk is the least that can be decoded."""

    size: Size
    chunk_size: Size
    decodes_whole = False
    """Whether `decode` also takes the whole raster, and gives samples that it does not keep."""

    @abstractmethod
    def decode(self, chunk: Rect) -> Pixels:
        """Plain samples in native byte order. Any thread may call it, and any error may come."""

    def chunks_in(self, region: Rect) -> list[Rect]:
        (width, height), (across, down) = self.size, self.chunk_size
        return [
            Rect(x, y, min(across, width - x), min(down, height - y))
            for y in range(region.y // down * down, region.bottom, down)
            for x in range(region.x // across * across, region.right, across)
        ]

    @property
    def chunk_counts(self) -> Size:
        (width, height), (across, down) = self.size, self.chunk_size
        return divide_up(width, across), divide_up(height, down)


@dataclass(frozen=True, eq=False, kw_only=True)
class Series:
    """Frames of one size and type."""

    format: PixelFormat
    level_sizes: tuple[Size, ...]
    """As stored, before the orientation is applied."""
    raster: Callable[[int, int], Raster]
    """Takes a frame and a level."""
    mask: Callable[[int, int], Raster] | None = None
    """The same for a mask, which is 0 where pixels are missing."""
    axes: tuple[Axis, ...] = ()
    """Frames count through them with the last running fastest."""
    orientation: int = 1
    metadata: Metadata
    frame_metadata: tuple[Metadata, ...] = ()
    """Where each frame has its own, as the parts of an EXR do. `metadata` is the first one's."""

    @property
    def frames(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    def upright_size(self, level: int = 0) -> Size:
        width, height = self.level_sizes[level]
        return (height, width) if is_turned(self.orientation) else (width, height)


@dataclass(frozen=True)
class Contents:
    """What a reader has found in a file: the format's name and the series."""

    kind: str
    series: list[Series]
    close: Callable[[], None] = lambda: None
    other_files: tuple[Path, ...] = ()
    """The other members of a set."""
    labels: tuple[Path, ...] = ()
    """The label images that come with its first series. Each opens by its own path."""


def pages(count: int, name: str = "I") -> tuple[Axis, ...]:
    return (Axis(name, count),) if count > 1 else ()


def is_turned(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Apply an Exif orientation, 1 to 8. Any other value leaves the image as stored."""
    if is_turned(orientation):
        pixels = np.swapaxes(pixels, 0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def as_stored(region: Rect, upright_size: Size, orientation: int) -> Rect:
    x, y, width, height = region
    if orientation in (2, 3, 6, 7):
        x = upright_size[0] - region.right
    if orientation in (3, 4, 7, 8):
        y = upright_size[1] - region.bottom
    return Rect(y, x, height, width) if is_turned(orientation) else Rect(x, y, width, height)


def as_upright(region: Rect, upright_size: Size, orientation: int) -> Rect:
    inverse = {6: 8, 8: 6}.get(orientation, orientation)
    return as_stored(
        region, upright_size[::-1] if is_turned(orientation) else upright_size, inverse
    )
