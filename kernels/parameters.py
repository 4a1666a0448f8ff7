"""The kinds of filter parameter. Each checks its values and resolves them for an image."""

import math
from dataclasses import dataclass

from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.pixels import PixelFormat

_FLOAT32_MAX = 3.4e38


@dataclass(frozen=True)
class Percent:
    """An intensity given as a share of the way from black to white."""

    share: float

    def __str__(self) -> str:
        return f"{self.share:.10g}%"


Value = float | Percent


def _finite_number(given: object, expected: str) -> float:
    try:
        number = float(str(given))
    except ValueError:
        number = math.nan
    if not abs(number) <= _FLOAT32_MAX:
        raise FilterError(f"must be {expected}, not {given!r}")
    return number


@dataclass(frozen=True)
class Number:
    name: str
    default: float
    minimum: float
    maximum: float
    help: str
    unit: str = ""

    def check(self, given: object) -> float:
        expected = f"a number from {self.minimum:g} to {self.maximum:g}"
        number = _finite_number(given, expected)
        if not self.minimum <= number <= self.maximum:
            raise FilterError(f"must be {expected}, not {number:g}")
        return number

    def resolve(self, value: Value, pixel_format: PixelFormat, level: int) -> float:
        assert not isinstance(value, Percent)
        return value / (1 << level) if self.unit == "px" else value


@dataclass(frozen=True)
class Intensity:
    """A sample value, in the image's own units or as a percentage."""

    name: str
    default: Percent
    help: str

    def check(self, given: object) -> Value:
        text = str(given).strip()
        number = _finite_number(text.removesuffix("%"), "a sample value or a percentage")
        return Percent(number) if text.endswith("%") else number

    def resolve(self, value: Value, pixel_format: PixelFormat, level: int) -> float:
        if isinstance(value, Percent):
            span = pixel_format.white - pixel_format.black
            return pixel_format.black + span * value.share / 100
        return value


Parameter = Number | Intensity
