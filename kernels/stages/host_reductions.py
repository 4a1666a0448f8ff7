"""Reducing frames to one in NumPy, a frame at a time, without their missing samples."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.stages.operations import real_type

_SORTED_SAMPLES = 2**20


def reduced_frames(method: str, blocks: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """The result is missing only where all frames are."""
    if method == "median":
        (block,) = blocks
        return _median(block)
    frames = (frame for block in blocks for frame in block)
    if method in ("max", "min"):
        return _extreme(frames, np.fmax if method == "max" else np.fmin)
    return _from_sums(frames, method)


def _with_nan(samples: NDArray[Any]) -> NDArray[Any]:
    if samples.dtype.kind == "f" and np.isinf(samples).any():
        return np.where(np.isinf(samples), np.nan, samples)
    return samples


def _extreme(frames: Iterator[NDArray[Any]], choose: np.ufunc) -> NDArray[Any]:
    result = _with_nan(next(frames)).copy()
    for frame in frames:
        choose(result, _with_nan(frame), out=result)
    return result


def _from_sums(frames: Iterator[NDArray[Any]], method: str) -> NDArray[Any]:
    counts: Any = 0
    sums: Any = 0.0
    squares: Any = 0.0
    # A deviation is summed about each pixel's first sample, so that an offset costs no precision.
    shift: Any = np.nan
    for frame in frames:
        known: Any = np.isfinite(frame) if frame.dtype.kind == "f" else True
        values = frame.astype(np.float64)
        if method == "deviation":
            if not np.all(counts):
                shift = np.where(counts, shift, values)
            values -= shift
        if np.all(known):
            known = True
        else:
            values[~known] = 0
        counts += known
        sums += values
        if method == "deviation":
            squares += np.square(values, out=values)
    result = sums if method == "sum" else sums / counts
    if method == "deviation":
        result = np.sqrt(np.maximum(squares / counts - result**2, 0))
    return np.where(counts, result, np.nan)


def _median(block: NDArray[Any]) -> NDArray[Any]:
    frames, height, width, channels = block.shape
    real = real_type(block.dtype)
    result = np.empty((height, width, channels), real)
    rows = max(_SORTED_SAMPLES // (frames * width * channels), 1)
    for top in range(0, height, rows):
        # NumPy sorts far faster along neighbouring samples. NaN sorts last.
        ordered = np.array(
            np.moveaxis(_with_nan(block[:, top : top + rows]), 0, -1), real, order="C"
        )
        ordered.sort()
        counts = np.isfinite(ordered).sum(axis=-1, keepdims=True)
        low, high = (
            np.take_along_axis(ordered, at // 2, -1)[..., 0] for at in (counts - 1, counts)
        )
        result[top : top + rows] = np.where(low == high, low, low / 2 + high / 2)
    return result
