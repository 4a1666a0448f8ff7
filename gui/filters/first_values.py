"""The values with which a step starts in the window, so that it shows something on this data."""

from typing import Any

from tileloupe.gui.filters.slider_scale import decimals_for
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Curve, Intensity, Parameter, Percent
from tileloupe.kernels.chain.steps import Step
from tileloupe.kernels.filters.tone import THRESHOLD
from tileloupe.kernels.statistics.distribution import Distribution


def _is_fitted(parameter: Parameter) -> bool:
    if isinstance(parameter, Intensity):
        is_nothing = parameter.is_difference and parameter.default == Percent(0)
        return isinstance(parameter.default, Percent) and not is_nothing
    return isinstance(parameter, Curve)


def starts_from_data(declared: Filter) -> bool:
    return any(map(_is_fitted, declared.parameters))


def first_value(parameter: Parameter, found: Distribution | None, image: ImageInfo) -> Any:
    """The default percentages, taken of the data's range in place of the type's."""
    if not found or (found.low, found.high) == (image.black, image.white):
        return parameter.default
    span = found.high - found.low

    def value_at(default: Percent) -> float:
        return round(found.low + span * default.share / 100, decimals_for(span))

    if isinstance(parameter, Curve):
        return tuple(tuple(map(value_at, point)) for point in parameter.default)
    if isinstance(parameter, Intensity) and parameter.is_difference:
        return float(f"{span * parameter.default.share / 100:.2g}")
    return value_at(parameter.default)


def first_step(declared: Filter, found: Distribution | None, image: ImageInfo) -> Step:
    """A threshold starts where it best splits the data."""
    step = Step.with_defaults(declared)
    if found and declared is THRESHOLD:
        decimals = decimals_for(found.high - found.low)
        # Half way between two whole values it goes down, which splits them in the same way.
        return step.updated({"level": round(found.dividing_level - 10**-decimals / 4, decimals)})
    fitted = filter(_is_fitted, declared.parameters)
    return step.updated({each.name: each.plain(first_value(each, found, image)) for each in fitted})
