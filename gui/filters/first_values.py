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


def _first_values(declared: Filter, found: Distribution, image: ImageInfo) -> dict[str, Any]:
    """The default percentages, taken of the data's range in place of the type's.

    A threshold starts where it best splits the data.
    """
    span = found.high - found.low
    decimals = decimals_for(span)
    if declared is THRESHOLD:
        # Down, since a level on the way to the next whole value splits as the one below it does.
        return {"level": round(found.dividing_level - 0.25 * 10**-decimals, decimals)}
    if (found.low, found.high) == (image.black, image.white):
        return {}

    def value_at(default: Percent) -> float:
        return round(found.low + span * default.share / 100, decimals)

    def fitted(parameter: Parameter) -> object:
        if isinstance(parameter, Curve):
            return [list(map(value_at, point)) for point in parameter.default]
        if isinstance(parameter, Intensity) and parameter.is_difference:
            return float(f"{span * parameter.default.share / 100:.2g}")
        return value_at(parameter.default)

    return {each.name: fitted(each) for each in declared.parameters if _is_fitted(each)}


def first_step(declared: Filter, found: Distribution | None, image: ImageInfo) -> Step:
    """With the defaults if nothing is known of the data."""
    step = Step.with_defaults(declared)
    return step.updated(_first_values(declared, found, image)) if found else step
