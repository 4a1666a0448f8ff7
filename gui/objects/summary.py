"""The one line that says what has been counted, or why nothing has."""

import numpy as np

from tileloupe.gui.objects.counter import CountState
from tileloupe.gui.pipeline.count import Count
from tileloupe.gui.session.session import Session
from tileloupe.tiles.units import MICROMETRE

_HINT = "Add a threshold and press Z, or take a preset"
_NEARLY_ALL = 0.99
_SQUARE_MICROMETRES_IN_MM2 = 1e6
# From here, no decimals are needed for four digits.
_LEAST_WHOLE_AREA = 1000


def summary_text(state: CountState, session: Session) -> str:
    if not session.counts_objects:
        return _HINT
    if state.whole:
        return _figures(state.whole)
    if state.share_done is not None:
        return f"Counting… {state.share_done:.0%}"
    if failure := state.failure or session.staging.refusal:
        return f"Not counted: {failure}"
    return "The count was cancelled. Any outlines are a preview of the view alone."


def _figures(count: Count) -> str:
    found, pixel = count.selection.summary, count.selection.pixel
    if not found["searched_area"]:
        return f"Not counted: {count.remark or 'the image has only missing samples'}"
    area, area_unit = found["area"], "px²"
    density, unit = found["density"] * 1e6, "million pixels"
    if pixel:
        area, area_unit = area * pixel.x * pixel.y, f"{pixel.unit}²"
        density, unit = found["density"] / (pixel.x * pixel.y), area_unit
    if pixel and pixel.unit == MICROMETRE:
        density, unit = density * _SQUARE_MICROMETRES_IN_MM2, "mm²"
        if area >= _SQUARE_MICROMETRES_IN_MM2:
            area, area_unit = area / _SQUARE_MICROMETRES_IN_MM2, unit
    area_text = f"{area:,.0f}" if area >= _LEAST_WHOLE_AREA else _rounded(area)
    parts = [
        f"{found['count']:,} object{'s' * (found['count'] != 1)}",
        f"{area_text} {area_unit} ({_rounded(100 * found['area_fraction'])}% of the area)",
        f"{_rounded(density)} per {unit}",
    ]
    lacks_threshold = found["count"] == 1 and found["area_fraction"] > _NEARLY_ALL
    remark = count.remark or "add a threshold, such as otsu" * lacks_threshold
    return ", ".join(parts) + f"; {remark}" * bool(remark)


def _rounded(value: float) -> str:
    return np.format_float_positional(value, 4, fractional=False, trim="-")
