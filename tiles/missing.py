"""Nodata and masks. The engine knows one way to be missing, NaN; files know three."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.pixels import PixelFormat, Pixels

Gaps = NDArray[np.bool_]


class Stored(NamedTuple):
    """Samples as a file holds them."""

    samples: Pixels
    gaps: Gaps | None = None
    """True for each sample that is nodata or masked."""

    def cut(self, part: tuple[slice, slice]) -> "Stored":
        return Stored(self.samples[part], None if self.gaps is None else self.gaps[part])

    def channel(self, index: int) -> tuple[Pixels, Gaps]:
        """Its samples, and which of them are missing in any way."""
        samples = self.samples[..., index]
        gaps = ~np.isfinite(samples)
        return samples, gaps if self.gaps is None else gaps | self.gaps[..., index]


def format_with_nan(stored: PixelFormat) -> PixelFormat:
    if stored.is_float:
        return stored
    return replace(stored, dtype=np.dtype(np.float32), stands_for_integers=True)


def with_nan(stored: Stored) -> Pixels:
    samples, gaps = stored
    if gaps is None:
        return samples
    values = samples.astype(samples.dtype if samples.dtype.kind == "f" else np.float32)
    values[gaps] = np.nan
    return values


def as_sample(nodata: float | None, dtype: np.dtype[Any]) -> float | None:
    """The value as the type holds it, or None if no sample can have it."""
    if nodata is None:
        return None
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        fits = math.isfinite(nodata) and nodata == int(nodata)
        return int(nodata) if fits and limits.min <= int(nodata) <= limits.max else None
    largest = float(np.finfo(dtype).max)
    # The usual nodata for floats is the type's very end, often written with too few digits.
    if math.isclose(abs(nodata), largest, rel_tol=1e-5):
        return math.copysign(largest, nodata)
    return None if largest < abs(nodata) < math.inf else float(dtype.type(nodata))


def mark_nodata(samples: Pixels, gaps: Gaps, nodata: float) -> int:
    """Write `nodata` into the gaps. Other samples that equal it move one step; returns how many."""
    clashing = (samples == nodata) & ~gaps
    if samples.dtype.kind == "f":
        towards = samples.dtype.type(0 if nodata else 1)
        samples[clashing] = np.nextafter(samples.dtype.type(nodata), towards)
    else:
        samples[clashing] = nodata + (1 if nodata < np.iinfo(samples.dtype).max else -1)
    samples[gaps] = nodata
    return int(np.count_nonzero(clashing))
