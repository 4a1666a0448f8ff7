"""What an image's samples mean, and how they lie in an RGBA tile."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tileloupe.tiles.errors import ImageError

Pixels = NDArray[Any]
"""Samples shaped (height, width, channels)."""

Group = tuple[int, ...]
Channels = Sequence[int] | None
"""Some of an image's channels, or None for all."""

LANES = 4


@dataclass(frozen=True)
class PixelFormat:
    """The type and channels of an image's samples, and the values of black and white."""

    dtype: np.dtype[Any]
    channels: int
    has_alpha: bool
    """Whether the last channel is alpha."""
    black: float
    white: float
    group: Group = ()
    """The colour channels that a tile holds, where it cannot hold all. Empty means the first."""
    stands_for_integers: bool = False
    """Whether these floats stand for integers, some of which are missing."""
    associated: Group | None = None
    """The channels that alpha is multiplied into, as in EXR. It has no bearing on the others.
    None means that alpha is straight, and covers all channels."""
    holds_labels: bool = False
    """Whether samples are the numbers of objects, which must never be averaged."""

    @classmethod
    def of(
        cls, pixels: Pixels, has_alpha: bool | None = None, bit_depth: int | None = None
    ) -> "PixelFormat":
        return cls.of_type(pixels.dtype, pixels.shape[2], has_alpha, bit_depth)

    @classmethod
    def of_type(
        cls,
        sample_type: DTypeLike,
        channels: int,
        has_alpha: bool | None = None,
        bit_depth: int | None = None,
    ) -> "PixelFormat":
        """Unless told, only the last of four uint8 channels counts as alpha."""
        dtype: np.dtype[Any] = np.dtype(sample_type)
        if dtype.kind not in "uif" or dtype.itemsize > 8:
            raise ImageError(f"samples of type {dtype} are not supported; use integers or floats")
        if has_alpha is None:
            has_alpha = channels == LANES and dtype == np.uint8
        if has_alpha and channels == 1:
            raise ImageError("an image with one channel cannot have alpha")
        if dtype.kind == "f":
            return cls(dtype, channels, has_alpha, 0.0, 1.0)
        limits = np.iinfo(dtype)
        white = 2**bit_depth - 1 if bit_depth and dtype.kind == "u" else limits.max
        return cls(dtype, channels, has_alpha, float(limits.min), float(white))

    @property
    def colour_channels(self) -> int:
        return self.channels - self.has_alpha

    @property
    def has_straight_alpha(self) -> bool:
        """Whether colour must be weighted by alpha before it is averaged."""
        return self.has_alpha and self.associated is None

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @cached_property
    def tile_dtype(self) -> np.dtype[Any]:
        return self.dtype if self.dtype in (np.uint8, np.uint16) else np.dtype(np.float32)

    @property
    def pixel_bytes(self) -> int:
        return self.channels * self.dtype.itemsize

    @property
    def groups(self) -> list[Group]:
        """The groups that together hold every channel."""
        room, colours = LANES - self.has_alpha, range(self.colour_channels)
        return [(), *(tuple(colours[first : first + room]) for first in colours[room::room])]

    def group_with(self, channels: Iterable[int]) -> Group:
        """One of `groups` if it holds these colour channels, and else a group of just them."""
        wanted, room = set(channels), LANES - self.has_alpha
        if len({channel // room for channel in wanted}) == 1:
            return self.groups[min(wanted) // room]
        return tuple(sorted(wanted))

    @cached_property
    def lane_channels(self) -> tuple[int | None, ...]:
        """The channel in each of a tile's R, G, B and A lanes; None marks padding."""
        room = LANES - self.has_alpha
        colours = list(self.group or range(self.colour_channels)[:room])
        lanes = [*(colours * 3 if len(colours) == 1 else colours), None, None][:room]
        return (*lanes, self.colour_channels) if self.has_alpha else tuple(lanes)

    @cached_property
    def channel_lanes(self) -> dict[int, int]:
        lanes = self.lane_channels
        return {channel: lanes.index(channel) for channel in lanes if channel is not None}

    @property
    def held_channels(self) -> Group:
        """Those of the group, and then alpha."""
        return tuple(self.channel_lanes)


def limits_in(floats: np.dtype[Any], integers: np.dtype[Any]) -> tuple[float, float]:
    """The floats nearest to an integer type's ends that still fit in it."""
    limits = np.iinfo(integers)
    highest = floats.type(limits.max)
    if int(highest) > limits.max:
        highest = np.nextafter(highest, floats.type(0))
    return float(limits.min), float(highest)


def picked(pixels: Pixels, channels: Channels) -> Pixels:
    """Some channels of the pixels. The result is a view if the channels are neighbours."""
    if channels is None:
        return pixels
    first, stop = channels[0], channels[0] + len(channels)
    are_neighbours = list(channels) == list(range(first, stop))
    return pixels[..., slice(first, stop) if are_neighbours else list(channels)]


def to_rgba(pixels: Pixels, pixel_format: PixelFormat) -> Pixels:
    """Lay samples out as contiguous tile pixels."""
    return group_to_rgba(picked(pixels, pixel_format.held_channels), pixel_format)


def group_to_rgba(held: Pixels, pixel_format: PixelFormat) -> Pixels:
    """The same, from only the channels that the tile holds. Padding is black, or opaque."""
    channels = pixel_format.held_channels
    with np.errstate(over="ignore"):
        if len(channels) == LANES:
            return np.ascontiguousarray(held, pixel_format.tile_dtype)
        rgba = np.empty((*held.shape[:2], LANES), pixel_format.tile_dtype)
        for lane, channel in enumerate(pixel_format.lane_channels):
            padding = pixel_format.white if lane == 3 else pixel_format.black
            rgba[..., lane] = padding if channel is None else held[..., channels.index(channel)]
    return rgba


def quantize(values: Pixels, pixel_format: PixelFormat) -> Pixels:
    """Round (ties to even) and clamp to the image's type. Floats are never clamped."""
    dtype = pixel_format.dtype
    if pixel_format.is_float or values.dtype == dtype:
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    lowest, highest = limits_in(values.dtype, dtype)
    rounded = np.rint(values)
    samples: Pixels = np.fmin(np.fmax(rounded, lowest), highest).astype(dtype)
    if highest < (greatest := np.iinfo(dtype).max):  # No float is a wide type's very end.
        samples[rounded > highest] = greatest
    return samples
