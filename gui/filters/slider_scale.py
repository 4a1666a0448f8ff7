"""Between a slider's steps and a parameter's values."""

import math
from typing import Any

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Intensity, Number, Percent

_FINE_STEPS = 1000
_MOST_WHOLE_STEPS = 64


class SliderScale:
    """The map between a slider's positions and a parameter's values. Intensities go in percent."""

    def __init__(self, parameter: Number | Intensity) -> None:
        self._parameter = parameter
        self.steps, self._curvature = _FINE_STEPS, 1
        self._low: float
        self._high: float
        if isinstance(parameter, Intensity):
            is_signed = parameter.is_difference and parameter.may_be_negative
            self._low, self._high = -100 * is_signed, 100
            return
        self._low, self._high = parameter.usual or (parameter.minimum, parameter.maximum)
        span = self._high - self._low
        if parameter.is_whole and span <= _MOST_WHOLE_STEPS:
            self.steps = int(span)
        elif parameter.default - self._low < span / 5:
            # A default near the low end marks a range whose small values need most of the travel.
            self._curvature = 3

    def text_at(self, step: int) -> str:
        parameter, span = self._parameter, self._high - self._low
        value = self._low + span * (step / self.steps) ** self._curvature
        if isinstance(parameter, Intensity):
            return parameter.text(Percent(round(value, 1)))
        decimals = 0 if parameter.is_whole else max(3 - math.floor(math.log10(span)), 2)
        digits = 3 + max(math.floor(math.log10(max(abs(value), span) / span)), 0)
        rounded = float(f"{round(value, decimals):.{digits}g}")
        return parameter.text(min(max(rounded, self._low), self._high))

    def step_of(self, value: Any, image: ImageInfo) -> int:
        parameter = self._parameter
        if isinstance(value, Percent):
            value = value.share
        elif isinstance(parameter, Intensity):
            value = 100 * (value - (0 if parameter.is_difference else image.black)) / image.span
        share = min(max((value - self._low) / (self._high - self._low), 0), 1)
        return round(float(share ** (1 / self._curvature)) * self.steps)
