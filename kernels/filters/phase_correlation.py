"""Finding the shift between two images from their Fourier transforms.

The peak is refined as by Guizar-Sicairos, Thurman and Fienup, Optics Letters 33 (2008).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.background import core_count
from tileloupe.tiles.pixels import Pixels

_FINE_OFFSETS = np.arange(-7, 8) / 10
_LEAST_MAGNITUDE = 100 * np.finfo(np.float64).eps
_CLEAR_SHIFT = 0.5
"""In pixels. Noise alone can give a tenth or two."""


class Shift(NamedTuple):
    """A move in pixels."""

    down: float
    across: float
    is_doubtful: bool = False
    """Whether the phases show no shift where a plain cross-correlation finds a clear one."""


def shift_between(fixed: Pixels, moving: Pixels, by_phase: bool) -> Shift:
    """How far `moving` must go to lie on `fixed`, to a tenth of a pixel.

    By phase, all frequencies count alike. Otherwise it is a plain cross-correlation.
    """
    from scipy import fft

    planes = _grey(fixed), _grey(moving)
    if any(not np.ptp(plane) for plane in planes):  # A blank frame has no shift.
        return Shift(0, 0)
    spectrum, other = (fft.fft2(plane, workers=core_count()) for plane in planes)
    spectrum *= np.conjugate(other, out=other)
    del planes, other
    if not by_phase:
        return Shift(*_peak_of(spectrum))
    magnitudes = np.maximum(np.abs(spectrum), _LEAST_MAGNITUDE)
    spectrum /= magnitudes
    if (peak := _peak_of(spectrum)) != (0, 0):
        return Shift(*peak)
    spectrum *= magnitudes  # Restoring it takes less memory than a copy would.
    return Shift(0, 0, is_doubtful=math.hypot(*_peak_of(spectrum)) >= _CLEAR_SHIFT)


def _peak_of(spectrum: NDArray[Any]) -> tuple[float, float]:
    """Where its inverse transform is largest, down and across."""
    from scipy import fft

    peak = np.abs(fft.ifft2(spectrum, workers=core_count())).argmax()
    places, waves = [], []
    for index, length in zip(np.unravel_index(peak, spectrum.shape), spectrum.shape, strict=True):
        whole = index - length if index > length // 2 else index
        places.append(whole + _FINE_OFFSETS if length > 1 else np.zeros(1))
        waves.append(np.exp(2j * np.pi * np.outer(places[-1], fft.fftfreq(length))))
    fine = np.abs(waves[0] @ spectrum @ waves[1].T)
    row, column = np.unravel_index(fine.argmax(), fine.shape)
    return round(float(places[0][row]), 1), round(float(places[1][column]), 1)


def _grey(pixels: Pixels) -> NDArray[Any]:
    """The mean of the channels. Missing pixels get the mean of the others."""
    with np.errstate(invalid="ignore", over="ignore"):
        plane: NDArray[Any] = pixels.mean(axis=2, dtype=np.float64)
    if not (known := np.isfinite(plane)).all():
        plane[~known] = plane[known].mean() if known.any() else 0
    return plane
