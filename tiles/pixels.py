"""What an image's samples mean, and how they lie in an RGBA tile."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.errors import ImageError

Pixels = NDArray[Any]
"""Samples shaped (height, width, channels)."""

LANES = 4


@dataclass(frozen=True)
class PixelFormat:
    dtype: np.dtype[Any]
    channels: int
    has_alpha: bool
    """Whether the last channel is straight alpha."""
    black: float
    white: float

    @classmethod
    def of(
        cls, pixels: Pixels, has_alpha: bool | None = None, bit_depth: int | None = None
    ) -> "PixelFormat":
        """Describe `pixels`. Unless told, only the last of four uint8 channels counts as alpha."""
        dtype, channels = pixels.dtype, pixels.shape[2]
        if dtype.kind not in "uif":
            raise ImageError(f"samples of type {dtype} are not supported; use integers or floats")
        if has_alpha is None:
            has_alpha = channels == LANES and dtype == np.uint8
        if dtype.kind == "f":
            return cls(dtype, channels, has_alpha, 0.0, 1.0)
        limits = np.iinfo(dtype)
        white = 2**bit_depth - 1 if bit_depth and dtype.kind == "u" else limits.max
        return cls(dtype, channels, has_alpha, float(limits.min), float(white))

    @property
    def colour_channels(self) -> int:
        return self.channels - self.has_alpha

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @cached_property
    def tile_dtype(self) -> np.dtype[Any]:
        return self.dtype if self.dtype in (np.uint8, np.uint16) else np.dtype(np.float32)

    @cached_property
    def lane_channels(self) -> tuple[int | None, ...]:
        """The channel in each of a tile's R, G, B and A lanes; None marks padding."""
        colours = self.colour_channels
        first = [0, 0, 0] if colours == 1 else [i if i < colours else None for i in range(3)]
        if self.has_alpha:
            return (*first, colours)
        return (*first, 3 if colours > 3 else None)

    @cached_property
    def float32_limits(self) -> tuple[float, float]:
        """The float32 values nearest to an integer type's ends that still fit in it."""
        limits = np.iinfo(self.dtype)
        highest = np.float32(limits.max)
        if int(highest) > limits.max:
            highest = np.nextafter(highest, np.float32(0))
        return float(limits.min), float(highest)


def to_rgba(pixels: Pixels, pixel_format: PixelFormat) -> Pixels:
    """Lay samples out as contiguous tile pixels. Padding is black, and opaque in the alpha lane."""
    with np.errstate(over="ignore"):
        if pixel_format.lane_channels == (0, 1, 2, 3):
            return np.ascontiguousarray(pixels[..., :LANES], pixel_format.tile_dtype)
        rgba = np.empty((*pixels.shape[:2], LANES), pixel_format.tile_dtype)
        for lane, channel in enumerate(pixel_format.lane_channels):
            padding = pixel_format.white if lane == 3 else pixel_format.black
            rgba[..., lane] = padding if channel is None else pixels[..., channel]
    return rgba


def quantize(values: Pixels, pixel_format: PixelFormat) -> Pixels:
    """Round (ties to even) and clamp to the image's type. Floats are never clamped."""
    if not pixel_format.is_float:
        values = np.clip(np.rint(values), *pixel_format.float32_limits)
    with np.errstate(over="ignore"):
        return values.astype(pixel_format.dtype)
