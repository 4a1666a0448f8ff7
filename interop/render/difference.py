"""How far two results are apart."""

import math
from dataclasses import dataclass

import numpy as np

from tileloupe.tiles.pixels import PixelFormat, Pixels

_RELATIVE_TOLERANCE = 1e-4


def tolerance_for(pixel_format: PixelFormat, largest: float) -> float:
    """What the pixel rules allow between backends, for samples up to `largest`."""
    if pixel_format.is_float:
        return largest * max(_RELATIVE_TOLERANCE, float(np.finfo(pixel_format.dtype).eps))
    return 1 if pixel_format.dtype.itemsize < 4 else max(1, largest * _RELATIVE_TOLERANCE)


@dataclass(frozen=True)
class PixelDifference:
    """A count of the pixels in which two results differ, and by how much."""

    pixels: int = 0
    differing: int = 0
    max_difference: float = 0
    """Infinite if the two disagree on which samples are missing."""
    beyond_tolerance: int = 0

    @classmethod
    def of(cls, first: Pixels, second: Pixels, pixel_format: PixelFormat) -> "PixelDifference":
        count, largest = first.shape[0] * first.shape[1], 0.0
        if first.dtype.kind == "f":
            known, other_known = np.isfinite(first), np.isfinite(second)
            largest = float(np.abs(first[known]).max(initial=0))
            with np.errstate(all="ignore"):
                gaps = np.where(known & other_known, np.abs(first - second), 0)
            gaps[known != other_known] = math.inf
        else:
            gaps = np.maximum(first, second) - np.minimum(first, second)
        worst = float(gaps.max(initial=0))
        if not worst:
            return cls(count)
        by_pixel = gaps.max(axis=2)
        beyond = int((by_pixel > tolerance_for(pixel_format, largest)).sum())
        return cls(count, int((by_pixel > 0).sum()), worst, beyond)

    def __add__(self, other: "PixelDifference") -> "PixelDifference":
        return PixelDifference(
            self.pixels + other.pixels,
            self.differing + other.differing,
            max(self.max_difference, other.max_difference),
            self.beyond_tolerance + other.beyond_tolerance,
        )

    @property
    def agrees(self) -> bool:
        return not self.beyond_tolerance

    def __str__(self) -> str:
        if not self.differing:
            return "identical"
        share = f"{self.differing:,} of {self.pixels:,} pixels"
        extent = f"{share} differ, by up to {self.max_difference:.3g}"
        return f"within tolerance: {extent}" if self.agrees else extent
