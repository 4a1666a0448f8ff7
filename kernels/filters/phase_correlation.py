"""Finding the shift between two images from their Fourier transforms.

The peak is refined as by Guizar-Sicairos, Thurman and Fienup, Optics Letters 33 (2008).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.background import core_count
from tileloupe.tiles.pixels import Pixels

_FINE_OFFSETS = np.arange(-7, 8) / 10
_LEAST_MAGNITUDE = 100 * np.finfo(np.float64).eps


def shift_between(fixed: Pixels, moving: Pixels, by_phase: bool) -> tuple[float, float]:
    """How far down and across `moving` must go to lie on `fixed`, to a tenth of a pixel.

    By phase, all frequencies count alike. Otherwise it is a plain cross-correlation.
    """
    from scipy import fft

    planes = _grey(fixed), _grey(moving)
    if any(not np.ptp(plane) for plane in planes):  # A blank frame has no shift.
        return 0, 0
    phases, other = (fft.fft2(plane, workers=core_count()) for plane in planes)
    phases *= np.conjugate(other, out=other)
    del planes, other
    if by_phase:
        phases /= np.maximum(np.abs(phases), _LEAST_MAGNITUDE)
    peak = np.abs(fft.ifft2(phases, workers=core_count())).argmax()
    places, waves = [], []
    for index, length in zip(np.unravel_index(peak, phases.shape), phases.shape, strict=True):
        whole = index - length if index > length // 2 else index
        places.append(whole + _FINE_OFFSETS if length > 1 else np.zeros(1))
        waves.append(np.exp(2j * np.pi * np.outer(places[-1], fft.fftfreq(length))))
    fine = np.abs(waves[0] @ phases @ waves[1].T)
    row, column = np.unravel_index(fine.argmax(), fine.shape)
    return round(float(places[0][row]), 1), round(float(places[1][column]), 1)


def _grey(pixels: Pixels) -> NDArray[Any]:
    """The mean of the channels. Missing pixels get the mean of the others."""
    with np.errstate(invalid="ignore", over="ignore"):
        plane: NDArray[Any] = pixels.mean(axis=2, dtype=np.float64)
    if not (known := np.isfinite(plane)).all():
        plane[~known] = plane[known].mean() if known.any() else 0
    return plane
