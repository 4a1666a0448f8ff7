"""The weights of a resampling along one axis. A resizing's are those of OpenCV for floats."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.stages.operations import Taps

_RESIZING_SLOPE = -0.75
# Only this slope leaves a ramp straight. With OpenCV's, soft edges would show in a difference.
_SHIFTING_SLOPE = -0.5
_LEAST_OVERLAP = 1e-3
_Floats = NDArray[np.float64]


class AxisResampling(NamedTuple):
    """How one axis gets another length."""

    method: str
    given_length: int
    length: int
    step: float
    """The input's pixels for each of the result's."""
    averages: bool = True
    """For `area`: whether both axes shrink. If not, each pixel blends at most two."""

    def reach(self, first: int, stop: int) -> tuple[int, int]:
        """The range of the input that a range of the result reads."""
        margin = {"cubic": 2, "linear": 1}.get(self.method, int(not self.averages))
        start, end = math.floor(first * self.step) - margin, math.ceil(stop * self.step) + margin
        return min(max(start, 0), self.given_length - 1), min(end, self.given_length)


@lru_cache(maxsize=64)
def taps_for(axis: AxisResampling, first: int, stop: int) -> Taps:
    """For a range of the result. The indices count from the start of its reach."""
    places = np.arange(first, stop, dtype=np.float64)[:, None]
    if axis.method == "nearest":
        starts, weights = np.floor(places * axis.step), np.ones_like(places)
    elif axis.method == "area":
        starts, weights = _overlaps(axis, places) if axis.averages else _two_overlaps(axis, places)
    else:
        centres = (places + 0.5) * axis.step - 0.5
        starts = np.floor(centres)
        if axis.method == "linear":
            weights = np.hstack([1 - (centres - starts), centres - starts])
        else:
            starts, weights = starts - 1, _cubic(centres - starts, _RESIZING_SLOPE)
    weights[np.abs(weights) < 1e-12] = 0  # Or a missing sample would spread by a rounding error.
    start, end = axis.reach(first, stop)
    indices = np.clip(starts + np.arange(weights.shape[1]), start, end - 1) - start
    return Taps(indices.astype(np.int32), weights)


@lru_cache(maxsize=64)
def taps_for_shift(place: float, count: int, given_length: int) -> Taps:
    """Cubic ones, for `count` results that are a pixel apart. The first lies at `place`."""
    start = math.floor(place)
    indices = np.arange(start - 1, start - 1 + count)[:, None] + np.arange(4)
    weights = _cubic(np.full((count, 1), float(place - start)), _SHIFTING_SLOPE)
    return Taps(indices.clip(0, given_length - 1).astype(np.int32), weights)


def _overlaps(axis: AxisResampling, places: _Floats) -> tuple[_Floats, _Floats]:
    left = places * axis.step
    right, starts = np.minimum(left + axis.step, axis.given_length), np.floor(left)
    edges = starts + np.arange(math.ceil(axis.step) + (not axis.step.is_integer()))
    overlaps = np.minimum(edges + 1, right) - np.maximum(edges, left)
    overlaps[overlaps <= _LEAST_OVERLAP] = 0
    return starts, overlaps / overlaps.sum(axis=1, keepdims=True)


def _two_overlaps(axis: AxisResampling, places: _Floats) -> tuple[_Floats, _Floats]:
    starts = np.floor(places * axis.step)
    beyond = np.float32(places + 1 - (starts + 1) * (1 / axis.step)).astype(np.float64)
    share = np.where(beyond > 0, beyond - np.floor(beyond), 0)
    return starts, np.hstack([1 - share, share])


def _cubic(fractions: _Floats, slope: float) -> _Floats:
    """Keys's weights of four pixels, for places that far past the second."""
    distances: _Floats = np.abs(fractions + 1 - np.arange(4))
    near = ((slope + 2) * distances - (slope + 3)) * distances**2 + 1
    far = slope * (((distances - 5) * distances + 8) * distances - 4)
    return np.where(distances <= 1, near, far)
