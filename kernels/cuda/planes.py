"""Pixels in device memory, as kernels are told of them: a C++ type, an address and steps."""

import math
import struct
from collections.abc import Collection, Sequence
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from tileloupe.kernels.cuda.kernel import TILE_TYPES, Sink
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import LANES, PixelFormat

# These mirror `Plane` and `Arguments` in arguments.cu, and `Target` in sinks.cu.
_PLANE = struct.Struct("Qq2i3q4i")
_REGION = struct.Struct("4i")
MOST_STEP = 2**31 - 1
"""For rows and columns, in bytes."""
_MOST_PACKED_PIXELS = 2**32
ROW_ALIGNMENT = 128
_INTEGER_TYPES = {1: "char", 2: "short", 4: "int", 8: "long long"}
_FLOAT_TYPES = {4: "float", 8: "double"}


class Plane(NamedTuple):
    """A rectangle of pixels in device memory, in one or more frames. Steps are in bytes."""

    address: int
    """Of the first channel of the region's first pixel."""
    region: Rect
    row_step: int
    column_step: int = 0
    frame_step: int = 0
    channel_offsets: tuple[int, ...] = (0, 0, 0)
    """From a pixel's first channel to each of three more."""

    def packed(self) -> bytes:
        address, (x, y, width, height), row, column, frame, offsets = self
        edges = x, y, x + width - 1, y + height - 1
        return _PLANE.pack(address, frame, row, column, *offsets, *edges)


def packed_head(target: Plane | Sink, region: Rect) -> bytes:
    """What comes before a kernel's planes: where it writes, and the region that it computes."""
    if isinstance(target, Plane):
        return target.packed() + _REGION.pack(*region)
    handle, pitch, *texels = target
    return _PLANE.pack(handle, 0, pitch, 0, 0, 0, 0, *texels) + _REGION.pack(*region)


def offset_of_input(place: int) -> int:
    """Where that plane starts in a kernel's arguments. The target is at 0."""
    return _PLANE.size * (1 + place) + _REGION.size


def pitch_for(width: int, pixel_bytes: int) -> int:
    return -(-width * pixel_bytes // ROW_ALIGNMENT) * ROW_ALIGNMENT


def scratch_plane(address: int, region: Rect, lanes: int) -> Plane:
    pitch = pitch_for(region.width, 4 * lanes)
    return Plane(address, region, pitch, frame_step=pitch * region.height)


def c_type(dtype: np.dtype[Any]) -> str:
    """For any sample type but float16, which C lacks."""
    if dtype.kind == "f":
        return _FLOAT_TYPES[dtype.itemsize]
    return f"{'unsigned' if dtype.kind == 'u' else 'signed'} {_INTEGER_TYPES[dtype.itemsize]}"


class DeviceView(NamedTuple):
    """A stack of frames in device memory."""

    address: int
    steps: tuple[int, ...]
    """In bytes: along the stack's axes, and then by row, column and channel."""

    def offset_of(self, index: Sequence[int]) -> int:
        """How far a frame lies from the first."""
        offset: int = sum(map(mul, index, self.steps))
        return offset

    def frame(self, index: Sequence[int]) -> "DeviceView":
        """As a stack of one."""
        return DeviceView(self.address + self.offset_of(index), self.steps[-4:])


class ArrayLayout(NamedTuple):
    """How an array lies in device memory, wherever it starts. Steps are in bytes."""

    dtype: np.dtype[Any]
    steps: tuple[int, int, int, int]
    """By frame, row, column and channel."""
    region: Rect
    """The part of the image that it holds."""
    channels: tuple[int, ...]
    """The image's number for each of its channels."""
    misalignment: int = 0
    """0 if its address is a multiple of 16, and else a remainder with the same factors of 2."""

    def plane(self, region: Rect, layout: PixelFormat | None = None, address: int = 0) -> Plane:
        """A region of the format's held channels. With no format, it is of all channels."""
        frame, row, column, channel = self.steps
        places = self._places(layout) if layout else [0, 1]
        address += (region.y - self.region.y) * row + (region.x - self.region.x) * column
        address += places[0] * channel
        offsets = [(place - places[0]) * channel for place in places[1:]]
        return Plane(address, region, row, column, frame, (*offsets, 0, 0, 0)[:3])

    def pixel_type(self, layout: PixelFormat, written: Collection[int] | None = None) -> str:
        """The C++ type of the format's held channels. Only the `written` ones are ever stored."""
        held, places, size = layout.held_channels, self._places(layout), self.dtype.itemsize
        mask = sum(1 << i for i, each in enumerate(held) if written is None or each in written)
        is_run = places == list(range(places[0], places[0] + len(places)))
        is_interleaved = len(held) == 1 or (is_run and self.steps[3] == size)
        if mask == 2**LANES - 1 and is_interleaved and self._is_packed(places[0]):
            return TILE_TYPES[self.dtype.char]
        if self.dtype.kind == "u" and size <= 2:
            sample = f"WholeSample<{c_type(self.dtype)}, {8 * size}>"
        else:
            sample = (
                "HalfSample" if self.dtype == np.float16 else f"FloatSample<{c_type(self.dtype)}>"
            )
        lanes = ", ".join(str(-1 if c is None else held.index(c)) for c in layout.lane_channels)
        return f"ArrayPixel<{sample}, {int(is_interleaved)}, {mask}, {lanes}>"

    def _places(self, layout: PixelFormat) -> list[int]:
        return [self.channels.index(each) for each in layout.channel_lanes]

    def _is_packed(self, first_place: int) -> bool:
        """Whether each pixel moves in one aligned load, as a tile's does."""
        (frame, row, column, _), size = self.steps, LANES * self.dtype.itemsize
        offsets = self.misalignment, first_place * self.dtype.itemsize, row, frame
        is_aligned = column == size and not math.gcd(*offsets) % size
        is_near = 0 <= row * self.region.height < size * _MOST_PACKED_PIXELS
        return self.dtype.char in TILE_TYPES and is_aligned and is_near
