"""Refusing a chain whose result float32 cannot carry. Only types of 32 bits or more are at risk."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from tileloupe.kernels.chain.image_info import Excerpt, ImageInfo
from tileloupe.kernels.chain.steps import Chain, Step, changed_channels, enabled_steps
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat

Extent = tuple[float, float]
"""A channel's least and greatest sample. Integers are exact."""

_ROUNDING = 2.0**-24
"""The most that float32 is off, as a share of the value."""
_TOLERANCE = 1e-5
"""For integers, as a share of the data's own range. They may always be off by 1."""
_GRAIN_TOLERANCE = 2.0**-8
"""An error is also allowed if it is this small beside the effect of adding 1 to a sample."""
_FLOAT_TOLERANCE = 2.0**-8
_FLOAT64_NOISE = 2.0**-46
_FLOAT32 = np.finfo(np.float32)
_RAMP_STEPS = 257


def is_wide(layout: PixelFormat) -> bool:
    return layout.dtype.itemsize > (4 if layout.is_float else 2)


def check_precision(
    chain: Chain, image: ImageInfo, stored: PixelFormat, extents: Mapping[int, Extent]
) -> None:
    """Raises FilterError, with the type and the cure. `extents` is of the source's channels."""
    for channel in changed_channels(chain, image):
        if extent := extents.get(channel):
            _check_source(stored, *extent)
            if not stored.is_float:
                _check_steps(enabled_steps(chain), image, stored, channel, extent)


def _check_source(stored: PixelFormat, low: float, high: float) -> None:
    size, span = max(abs(low), abs(high)), high - low
    if stored.is_float:
        is_beyond = size > float(_FLOAT32.max) or 0 < size < float(_FLOAT32.tiny)
        is_lost = size * _FLOAT64_NOISE < span < size * _ROUNDING / _FLOAT_TOLERANCE
    else:
        limits = np.iinfo(stored.dtype)
        is_blank = low == high and low in (limits.min, limits.max)
        is_beyond, is_lost = False, not (is_blank or _carries(size, span))
    if is_beyond or is_lost:
        cure = "scale them nearer to 1" if is_beyond else "subtract their common offset"
        raise FilterError(
            f"filters work in float32, which cannot carry these {stored.dtype} samples from {low} "
            f"to {high}; {cure} first, or accept the rounding and {_conversion('float32')}"
        )


def _conversion(*types: str) -> str:
    return f"convert the image to {' or '.join(types)} beforehand, with the step convert:{types[0]}"


def _types_for(extent: Extent) -> list[str]:
    narrow = (np.iinfo(name) for name in ("uint16", "int16"))
    holding = [each.dtype.name for each in narrow if each.min <= extent[0] <= extent[1] <= each.max]
    return [*holding[:1], "float32"]


def _carries(size: float, span: float) -> bool:
    return size * _ROUNDING <= max(1, span * _TOLERANCE)


@lru_cache(maxsize=64)
def _check_steps(
    chain: Chain, image: ImageInfo, stored: PixelFormat, channel: int, extent: Extent
) -> None:
    of_source, grain = extent, 1.0
    for step in chain:
        if channel not in step.changed_channels(image):
            continue
        if step.filter.reference is None:  # Nothing is known of what a user's kernel gives.
            return
        if step.filter.measure and (step.unknowns or step.filter.window):
            extent, grain = (image.black, image.white), 0
        elif not step.filter.window:  # A window's sums are as exact as its input.
            if not (carried := _carried(step, image, channel, extent, grain)):
                raise FilterError(
                    f"{step.filter.name} works in float32 on the whole range of {stored.dtype}, in "
                    f"which samples from {extent[0]:.10g} to {extent[1]:.10g} are lost; "
                    f"{_conversion(*_types_for(of_source))}"
                )
            extent, grain = carried


def _carried(
    step: Step, image: ImageInfo, channel: int, extent: Extent, grain: float
) -> tuple[Extent, float] | None:
    """The extent and grain of a ramp that the step maps in float64, or None if it would be lost.

    The grain is the most that a step of 1 in the source has become.
    """
    assert step.filter.reference
    settings = step.resolved(image)
    formula = step.filter.formula(image, **settings)
    if formula.mixes_lanes:
        return extent, grain
    ramp = np.linspace(float(extent[0]), float(extent[1]), _RAMP_STEPS).reshape(1, -1, 1)
    part = Rect(0, 0, _RAMP_STEPS, 1)
    excerpt = Excerpt(image.format, image.width, image.height, region=part, channels=(channel,))
    with np.errstate(all="ignore"):
        result = step.filter.reference(ramp, excerpt, **settings)
        grain = float(
            np.abs(step.filter.reference(ramp + grain, excerpt, **settings) - result).max()
        )
    low, high = float(result.min()), float(result.max())
    is_saturated = low > image.white * (1 + _TOLERANCE) or high < image.black * (1 + _TOLERANCE)
    is_blank = formula.saturates and low == high and low in (image.black, image.white)
    size = max(abs(low), abs(high), formula.largest_term)
    is_fine = _carries(size, high - low) or size * _ROUNDING <= grain * _GRAIN_TOLERANCE
    if is_saturated or is_blank or is_fine or not math.isfinite(size):
        return (low, high), grain
    return None
