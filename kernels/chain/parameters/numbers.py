"""Parameters that are one number."""

from dataclasses import dataclass

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters.base import Parameter

_FLOAT32_MAX = 3.4e38
AUTO = "auto"


@dataclass(frozen=True)
class Percent:
    """An intensity given as a share of the way from black to white."""

    share: float


def read_number(given: object) -> float | None:
    """The number that is given, or None unless it is one that float32 can hold."""
    try:
        number = float(str(given))
    except ValueError:
        return None
    return number if abs(number) <= _FLOAT32_MAX else None


def read_intensity(given: object) -> float | Percent | None:
    text = str(given).strip()
    number = read_number(text.removesuffix("%"))
    return Percent(number) if number is not None and text.endswith("%") else number


def plain_number(value: float | Percent) -> float | str:
    if isinstance(value, Percent):
        return f"{plain_number(value.share)}%"
    return int(value) if value == int(value) and abs(value) < 1e15 else value


def in_image_units(value: float | Percent, image: ImageInfo, origin: float) -> float:
    if not isinstance(value, Percent):
        return value
    # No float is int64's very end, so its span is 1 too long. That shows in the middle, near 0.
    excess = value.share / 100 if origin == -image.white else 0
    return origin + image.span * value.share / 100 - excess


@dataclass(frozen=True)
class Number(Parameter):
    """A parameter that is a number within a range. One in pixels shrinks with the pyramid level."""

    minimum: float
    maximum: float
    unit: str = ""
    is_whole: bool = False
    usual: tuple[float, float] | None = None
    """The slider's range, where the valid one is too wide to be of use."""

    @property
    def expects(self) -> str:
        kind = "a whole number" if self.is_whole else "a number"
        return f"{kind} from {plain_number(self.minimum)} to {plain_number(self.maximum)}"

    def check(self, given: object) -> float:
        number = read_number(str(given).strip().removesuffix(self.unit))
        if number is None or not self.minimum <= number <= self.maximum:
            self.refuse(given)
        if self.is_whole and not number.is_integer():
            self.refuse(given)
        return number

    def resolve(self, value: float, image: ImageInfo) -> float:
        scaled = value / (1 << image.level) if self.unit == "px" else value
        return int(scaled + 0.5) if self.is_whole else scaled

    def plain(self, value: float) -> float | str:
        return plain_number(value)


@dataclass(frozen=True)
class WholeNumber(Parameter):
    """A parameter that is a whole number, to be typed since the image sets its range.

    If its default is None, it may be left to follow from the image.
    """

    minimum: int = 0
    maximum: int = 2**24

    @property
    def expects(self) -> str:
        number = f"a whole number from {self.minimum} to {self.maximum}"
        return f"{AUTO} or {number}" if self.default is None else number

    def check(self, given: object) -> int | None:
        text = str(given).strip().lower()
        if self.default is None and text in (AUTO, ""):
            return None
        number = read_number(text.removesuffix("px"))
        if number is None or not (number.is_integer() and self.minimum <= number <= self.maximum):
            self.refuse(given)
        return int(number)

    def plain(self, value: int | None) -> int | str:
        return AUTO if value is None else value


def radius_parameter(default: int, maximum: int) -> Number:
    help_text = "How far the square window reaches from its centre"
    return Number("radius", default, help_text, 0, maximum, "px", is_whole=True)


@dataclass(frozen=True)
class Intensity(Parameter):
    """A parameter that is a sample value, in the image's own units or as a percentage.

    If its default is None, it may be left for the filter to measure.
    """

    is_difference: bool = False
    """A difference counts its percentage from 0, not from black."""
    may_be_negative: bool = True

    @property
    def expects(self) -> str:
        kinds = "a sample value or a percentage"
        if not self.may_be_negative:
            return f"{kinds}, 0 or more"
        return f"{AUTO}, {kinds}" if self.default is None else kinds

    def check(self, given: object) -> float | Percent | None:
        if self.default is None and str(given).strip().lower() in (AUTO, ""):
            return None
        value = read_intensity(given)
        number = value.share if isinstance(value, Percent) else value
        if number is None or (number < 0 and not self.may_be_negative):
            self.refuse(given)
        return value

    def resolve(self, value: float | Percent | None, image: ImageInfo) -> float | None:
        if value is None:
            return None
        number = in_image_units(value, image, 0 if self.is_difference else image.black)
        return min(max(number, -_FLOAT32_MAX), _FLOAT32_MAX)

    def plain(self, value: float | Percent | None) -> float | str:
        return AUTO if value is None else plain_number(value)
