"""Applying what a file says about its values, in the smallest type that holds them."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat, Pixels

_INTEGERS = np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.uint64, np.int64
_SHARE_OF_A_STEP = 0.01


class Scaling(NamedTuple):
    """A value is a stored sample times the slope, plus the intercept."""

    slope: float = 1
    intercept: float = 0

    @property
    def is_whole(self) -> bool:
        return float(self.slope).is_integer() and float(self.intercept).is_integer()

    def applied(self, samples: Pixels, dtype: np.dtype[Any]) -> Pixels:
        """`dtype` is what `scaled_type` has chosen."""
        if self == (1, 0):
            return samples.astype(dtype, copy=False)
        if dtype.kind == "f":
            return (samples * np.float64(self.slope) + self.intercept).astype(dtype, copy=False)
        # In the result's own type, where any wrapping around on the way cancels out.
        slope, intercept = (np.array(int(each) % 2**64, np.uint64).astype(dtype) for each in self)
        values: Pixels = samples.astype(dtype)
        if self.slope != 1:
            values *= slope
        values += intercept
        return values


def scaled_type(
    stored: np.dtype[Any], scalings: Iterable[Scaling], bits: int | None = None
) -> np.dtype[Any]:
    """For the values of any sample of that many bits, under any of the scalings.

    Whole numbers stay exact. Fractions, which no float holds, stay within 1% of their step.
    Raises ImageError.
    """
    stored, distinct = stored.newbyteorder("="), set(scalings)
    if not all(math.isfinite(each.slope + each.intercept) and each.slope for each in distinct):
        raise ImageError("its slope or its intercept is no usable number")
    if distinct <= {Scaling()} or stored.kind == "f":
        return stored
    samples = _ends_of(stored, bits)
    if all(each.is_whole for each in distinct):
        least, greatest = _whole_ends(samples, distinct)
        for dtype in _INTEGERS:
            if np.iinfo(dtype).min <= least and greatest <= np.iinfo(dtype).max:
                return np.dtype(dtype)
    steps = max(abs(end + each.intercept / each.slope) for each in distinct for end in samples)
    return np.dtype(np.float32 if steps * 2.0**-24 <= _SHARE_OF_A_STEP else np.float64)


def scaled_format(
    stored: np.dtype[Any], scalings: Collection[Scaling], channels: int = 1, bits: int | None = None
) -> PixelFormat:
    """Where the values need a wider integer than the samples, black and white are their ends.

    CT often misses int16 by its intercept alone, and would be a speck in the range of int32.
    """
    dtype = scaled_type(stored, scalings, bits)
    layout = PixelFormat.of_type(
        dtype, channels, None, bits if set(scalings) == {Scaling()} else None
    )
    if layout.is_float or dtype.itemsize <= max(stored.itemsize, 2):
        return layout
    black, white = _whole_ends(_ends_of(stored, bits), scalings)
    return replace(layout, black=float(black), white=float(white))


def _ends_of(stored: np.dtype[Any], bits: int | None) -> tuple[int, int]:
    half = 2 ** ((bits or 8 * stored.itemsize) - 1)
    return (-half, half - 1) if stored.kind == "i" else (0, 2 * half - 1)


def _whole_ends(samples: tuple[int, int], scalings: Iterable[Scaling]) -> tuple[int, int]:
    ends = [int(each.slope) * end + int(each.intercept) for each in scalings for end in samples]
    return min(ends), max(ends)
