"""Images as sources of regions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect, split_into_blocks
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import Channels, PixelFormat, Pixels, group_to_rgba, picked, quantize
from tileloupe.tiles.pyramid import enlarged, halve, level_count, reduced

_MOST_PIXELS_REDUCED_AT_ONCE = 2**22


class Damage(NamedTuple):
    """A part of an image that could not be decoded, and the reason."""

    region: Rect
    """The damaged area, in full-resolution pixels."""
    reason: str


class Source(ABC):
    """One upright frame. Level 0 is full resolution, and each further level halves both sides.

    Any thread may read it. Whatever is missing reads as NaN or infinity.
    """

    name: str
    width: int
    height: int
    levels: int
    format: PixelFormat
    revision = 0
    """A number that tells it from the other frames with its `storage_key`."""
    is_live = False
    _storage_key: object = None
    band_rows: int | None = None
    """Where a read decodes whole rows, how many of them stay cached."""
    is_on_gpu = False
    placement = IDENTITY
    """Where its origin's positions lie in it."""

    @property
    def storage_key(self) -> object:
        """A key that the frames of a stack or a stream share, so that they reuse GPU memory."""
        return self._storage_key or self

    @property
    def origin(self) -> "Source":
        """The frame that it is made from, if steps have changed its shape, and else itself."""
        return self

    @property
    def stream_id(self) -> object:
        """Equal for the frames of a live stream, which count as one changing picture."""
        return self._storage_key if self.is_live else self

    def share_storage(self, storage_key: object, revision: int) -> None:
        """Make this one of several frames that have the same size and format."""
        self._storage_key, self.revision = storage_key, revision

    def make_live(self, stream_id: object, revision: int) -> None:
        """Make this a frame of a live stream. It is then shown whole, and has no coarser level."""
        self.share_storage(stream_id, revision)
        self.is_live, self.levels = True, 1

    @abstractmethod
    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels: ...

    def read_channels(self, region: Rect, level: int, channels: Channels) -> Pixels:
        return picked(self.read(*region, level), channels)

    def read_rgba(self, region: Rect, level: int, layout: PixelFormat) -> Pixels:
        return group_to_rgba(self.read_channels(region, level, layout.held_channels), layout)

    @property
    def stored_format(self) -> PixelFormat:
        """The file's own format.

        It differs from `format` for integers with nodata or a mask, which have no NaN.
        """
        return self.format

    def read_stored(self, region: Rect, channels: Channels = None) -> Stored:
        return Stored(self.read_channels(region, 0, channels))

    def exact_placement(self) -> Affine:
        """Its placement, with any shift that only reading its pixels can find."""
        return self.placement

    def stand_in(self, level: int) -> "Source | None":
        """What can give this level quickly: the source itself, a sketch of it, or nothing yet."""
        return self

    def damage_at(self, level: int) -> list[Damage]:
        """The parts that reads so far have had to fill in."""
        return []


def bounds_of(source: Source, level: int = 0) -> Rect:
    whole = Rect(0, 0, source.width, source.height)
    return reduced(whole, level) if level else whole


def blocks_of(source: Source, region: Rect, side: int) -> Iterator[Rect]:
    """Cut a region into blocks of about `side` squared pixels, shaped to be decoded only once."""
    rows = side
    while rows > max(source.band_rows or side, TILE_SIZE):
        rows //= 2
    return split_into_blocks(region, side * min(side // rows, 2), rows)


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3) or 0 in shape:
        raise ImageError(
            f"an image is shaped (height, width) or (height, width, channels), with no side of 0; "
            f"this one is {shape}"
        )


class EmptySource(Source):
    """A frame's size and format, with no pixels, so that what is kept for it keeps no array."""

    name, levels = "array", 1

    def __init__(self, width: int, height: int, layout: PixelFormat) -> None:
        self.width, self.height, self.format = width, height, layout

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        raise ImageError("an empty source has no pixels")


class ArraySource(Source):
    """An image that lies whole in host memory. Its reduced levels are computed as they are read."""

    def __init__(
        self, pixels: Pixels, name: str = "array", *, has_alpha: bool | None = None
    ) -> None:
        check_shape(pixels.shape)
        self._pixels = np.atleast_3d(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))
        self.name = name
        self.height, self.width = self._pixels.shape[:2]
        self.levels = level_count(self.width, self.height)
        self.format = PixelFormat.of(self._pixels, has_alpha)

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
            finer = enlarged(band).clipped(bounds_of(self, level - 1))
            parts.append(halve(self.read(*finer, level - 1), self.format))
        return np.concatenate(parts)


class RepeatedSource(Source):
    """Another source's full resolution, repeated or cropped to a size and scaled to a type."""

    def __init__(self, original: Source, width: int, height: int, dtype: str | None = None) -> None:
        self.name, self.format = original.name, original.format
        self.width, self.height = width, height
        self.levels = 1
        kept = bounds_of(original).clipped(bounds_of(self))
        pixels, given = original.read(*kept), original.format
        if dtype and dtype != given.dtype:
            self.format = PixelFormat.of_type(dtype, given.channels, given.has_alpha)
            shares = (pixels.astype(np.float32) - given.black) / (given.white - given.black)
            pixels = quantize(shares * self.format.white, self.format)
        self._pixels = np.pad(
            pixels, ((0, height - kept.height), (0, width - kept.width), (0, 0)), "wrap"
        )

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return self._pixels[Rect(x, y, width, height).slices_in(bounds_of(self))]
