"""Between a slider's steps and a parameter's values."""

import math

from tileloupe.kernels.chain.parameters import Intensity, Number
from tileloupe.kernels.chain.parameters.numbers import plain_number

FINE_STEPS = 1000
_MOST_WHOLE_STEPS = 64


def decimals_for(span: float) -> int:
    """Enough to tell 100 to 1000 intensities apart within this span."""
    return max(2 - math.floor(math.log10(span)), 0)


class NumberScale:
    """The map between a slider's positions and the values of a number with a declared range."""

    def __init__(self, parameter: Number) -> None:
        self._parameter = parameter
        self.steps, self._curvature = FINE_STEPS, 1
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
        decimals = 0 if parameter.is_whole else max(3 - math.floor(math.log10(span)), 2)
        digits = 3 + max(math.floor(math.log10(max(abs(value), span) / span)), 0)
        rounded = float(f"{round(value, decimals):.{digits}g}")
        return parameter.text(min(max(rounded, self._low), self._high))

    def step_of(self, value: float) -> int:
        share = min(max((value - self._low) / (self._high - self._low), 0), 1)
        return round(float(share ** (1 / self._curvature)) * self.steps)


class IntensityScale:
    """The map between a slider's positions and sample values, for data from `low` to `high`.

    A difference goes from 0, or from as far below 0, to the data's span. Its small values get most
    of the travel.
    """

    steps = FINE_STEPS

    def __init__(self, parameter: Intensity, low: float, high: float) -> None:
        self._is_curved, self._decimals = parameter.is_difference, decimals_for(high - low)
        self.low, self.high = low, high
        if parameter.is_difference:
            self.low, self.high = (low - high if parameter.may_be_negative else 0), high - low
            self._decimals += 1

    def text_at(self, step: int) -> str:
        value = self.low + (self.high - self.low) * step / self.steps
        if self._is_curved:
            value *= abs(value) / self.high
        return str(plain_number(round(value, self._decimals)))

    def step_of(self, value: float) -> int:
        if self._is_curved:
            value = math.copysign(math.sqrt(abs(value) * self.high), value)
        return round(min(max((value - self.low) / (self.high - self.low), 0), 1) * self.steps)
