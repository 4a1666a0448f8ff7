"""ImageJ's description and its binary notes."""

from typing import Any

import numpy as np
from tifffile import RESUNIT

from tileloupe.tiles.readers.size_limits import MAX_CHANNELS
from tileloupe.tiles.readers.tiff import intensities
from tileloupe.tiles.readers.tiff.baseline import is_our_own
from tileloupe.tiles.readers.tiff.colours import shown_through
from tileloupe.tiles.readers.tiff.findings import (
    Findings,
    pixel_size,
    resolution,
    spacing,
    unless_malformed,
)
from tileloupe.tiles.units import convert, plain_unit, unescaped

_BINARY_NOTES = 50839
_DEFAULT_COLOURS = (
    *((255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)),
    *((0, 255, 255), (255, 0, 255), (255, 255, 0)),
)
_NO_FUNCTION = "20"
_FUNCTIONS = {
    "0": "straight line",
    "1": "2nd degree polynomial",
    "2": "3rd degree polynomial",
    "3": "4th degree polynomial",
    "4": "exponential",
    "5": "power",
    "6": "log",
    "7": "Rodbard",
    "8": "gamma variate",
    "9": "y = a + b ln(x - c)",
    "10": "Rodbard (NIH Image)",
    "11": "exponential with offset",
    "12": "Gaussian",
    "13": "exponential recovery",
    "21": "uncalibrated optical density",
    "22": "custom",
}
_OF_LAYOUT = (
    *("ImageJ", "SCIFIO", "images", "channels", "slices", "frames", "order", "hyperstack"),
    *("mode", "loop", "unit", "yunit", "zunit", "tunit"),
)
_PLAIN_WORDS = {
    **dict.fromkeys(("min", "max", "Ranges"), "display range"),
    **dict.fromkeys(("xorigin", "yorigin", "zorigin"), "origin"),
    **dict.fromkeys(("cf", "c0", "c1", "c2", "c3", "c4", "zeroclip"), "calibration"),
    **{"Labels": "slice labels", "Overlays": "overlay", "Properties": "properties"},
    **{"LUTs": "look-up tables", "Plot": "plot", "fps": "playing speed"},
}

Notes = dict[str, Any]
"""Each part of the reading removes what it has used."""


def read(found: Findings) -> None:
    first = found.file.pages.first
    found.used_descriptions.add(first.imagej_description or "")
    notes: Notes = dict(intensities.imagej_notes(first))
    with unless_malformed:
        notes |= first.tags.valueof(_BINARY_NOTES, {})
        found.used_tags |= {_BINARY_NOTES - 1, _BINARY_NOTES}
    for part in (_pixel_size, _z_step, _time_step, _names, _tables, _calibration):
        with unless_malformed:
            part(notes, found)
    rest = (key for key, value in notes.items() if key not in _OF_LAYOUT and np.size(value))
    found.drop("the rest of ImageJ's metadata", (_PLAIN_WORDS.get(key, key) for key in rest))


def _unit(notes: Notes, key: str = "unit") -> str:
    unit = plain_unit(notes.get(key) or notes.get("unit", ""))
    return "" if unit in ("pixel", "pixels", "px") else unit


def _pixel_size(notes: Notes, found: Findings) -> None:
    # We write a pixel size with no ResolutionUnit, and a dpi with that of inches.
    if is_our_own(found.page) and found.page.tags.valueof("ResolutionUnit") == RESUNIT.INCH:
        return
    if unit := _unit(notes):
        across, down = resolution(found.page)
        height = convert(1 / down, _unit(notes, "yunit"), unit)
        found.state(pixel_size=pixel_size(1 / across, height, unit))


def _z_step(notes: Notes, found: Findings) -> None:
    if unit := _unit(notes, "zunit"):
        found.state(z_step=spacing(notes["spacing"], unit))
        del notes["spacing"]


def _time_step(notes: Notes, found: Findings) -> None:
    if float(notes["finterval"]):
        found.state(time_step=spacing(notes["finterval"], notes.get("tunit", "s")))
    del notes["finterval"]


def _listed(value: Any) -> list[Any]:
    """tifffile gives a single label or table bare."""
    return value if isinstance(value, list) else [value]


def _names(notes: Notes, found: Findings) -> None:
    """Each plane has a label. They name the channels if no later plane says otherwise."""
    labels = [unescaped(label) for label in _listed(notes["Labels"])]
    channels = int(notes.get("channels", 1))
    # ImageJ shows the first line. Further ones hold such things as a DICOM header.
    lines = [label.partition("\n")[0] for label in labels]
    do_repeat = all(line in ("", lines[plane % channels]) for plane, line in enumerate(lines))
    if 1 < channels <= MAX_CHANNELS and do_repeat:
        found.state(channel_names=(*lines, *[""] * (channels - len(lines)))[:channels])
    if not any(labels) or (channels > 1 and do_repeat and lines == labels):
        del notes["Labels"]


def _tables(notes: Notes, found: Findings) -> None:
    if found.metadata.is_rgb:
        return
    channels = int(notes.get("channels", 1))
    with unless_malformed:
        tables = _listed(notes["LUTs"])
        if len(tables) >= channels:
            found.state(**shown_through(table.T for table in tables[:channels]))
            del notes["LUTs"]
    if 1 < channels <= found.channels and notes.get("mode") != "grayscale":
        further = [_DEFAULT_COLOURS[3]] * (channels - len(_DEFAULT_COLOURS))
        found.state(channel_colours=(*_DEFAULT_COLOURS, *further)[:channels])


def _calibration(notes: Notes, found: Findings) -> None:
    function, unit = notes.get("cf", _NO_FUNCTION), unescaped(notes.pop("vunit", "")).strip()
    if function == _NO_FUNCTION:
        notes.pop("cf", None)
    elif intensities.value_table(found.page) is not None:
        for key in ("cf", "c0", "c1", "zeroclip"):
            notes.pop(key, None)
    elif intensities.can_be_calibrated(found.page):
        # The unit is that of the function's results, which the samples are not.
        found.state(calibration=_FUNCTIONS.get(function, f"function {function}"))
        for key in ("cf", "c0", "c1", "c2", "c3", "c4", "zeroclip"):
            notes.pop(key, None)
        return
    if unit.lower() != "gray value" and not found.metadata.is_rgb:
        found.state(value_unit=unit)
