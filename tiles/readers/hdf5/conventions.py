"""What a dataset's axes are and how far apart its samples lie, which HDF5 itself does not say."""

import re
from typing import Any

from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import LANES
from tileloupe.tiles.readers.hdf5.attributes import field_of, number_in, text_of, texts_of
from tileloupe.tiles.readers.hdf5.search import Found
from tileloupe.tiles.readers.planes import known_pixel_size, known_spacing
from tileloupe.tiles.units import MICROMETRE, plain_unit

_LETTERS = {letter.lower(): letter for letter in "TZCYX"} | {"time": "T", "channel": "C"}


def described(found: Found, detector: Any) -> tuple[str, Metadata]:
    """A letter for each axis, and the metadata. `detector` is a NeXus group or None."""
    dataset = found.dataset
    sizes = [number_in(each) for each in texts_of(dataset, "element_size_um")]
    axes = _named_axes(found) or _implied_axes(dataset, is_volume=len(sizes) == 3)
    pixel_size = z_step = time_step = None
    if len(sizes) in (2, 3):
        pixel_size = known_pixel_size(sizes[-1], sizes[-2], MICROMETRE)
        z_step = known_spacing(sizes[0], MICROMETRE) if "Z" in axes and len(sizes) == 3 else None
    elif detector is not None:
        (across, unit), (down, _) = (field_of(detector, f"{each}_pixel_size") for each in "xy")
        # Older programs leave the unit out. No pixel is a centimetre wide, or a few nanometres.
        unit = unit or ("m" if across < 1e-3 else "mm" if across < 1 else MICROMETRE)
        pixel_size = known_pixel_size(across, down, plain_unit(unit))
        period, unit = field_of(detector, "frame_time")
        if axes == "IYX" and (time_step := known_spacing(period, plain_unit(unit) or "s")):
            axes = "TYX"
    samples = dataset.shape[axes.index("S")] if "S" in axes else 1
    return axes, Metadata(
        name=found.path[1:],
        is_rgb=samples == 3,
        pixel_size=pixel_size,
        z_step=z_step,
        time_step=time_step,
        value_unit=text_of(dataset, "units"),
        dropped=("the rest of the HDF5 file",),
    )


def _named_axes(found: Found) -> str:
    """From HDF5's own labels, ilastik's tags or NeXus's axes, if they name both Y and X."""
    dataset = found.dataset
    for names in (
        texts_of(dataset, "DIMENSION_LABELS"),
        re.findall(r'"key":\s*"(\w+)"', text_of(dataset, "axistags")),
        texts_of(found.group, "axes"),
    ):
        axes = "".join(_LETTERS.get(name.lower(), "I") for name in names)
        are_distinct = all(axes.count(letter) == 1 for letter in {*axes, "Y", "X"} - {"I"})
        if len(axes) == dataset.ndim and are_distinct:
            # Side by side, channels are read at once.
            is_interleaved = axes.endswith("C") and dataset.shape[-1] <= LANES
            return axes.replace("C", "S") if is_interleaved else axes
    return ""


def _implied_axes(dataset: Any, is_volume: bool) -> str:
    shape, last = dataset.shape, "YX"
    if text_of(dataset, "MATLAB_class"):  # Its arrays are stored with their axes reversed.
        last = "SXY" if len(shape) == 3 and shape[0] == 3 else "XY"
    elif text_of(dataset, "INTERLACE_MODE") == "INTERLACE_PLANE":
        last = "SYX"
    elif len(shape) > 2 and shape[-1] <= LANES and text_of(dataset, "interpretation") != "image":
        last = "YXS"
    if is_volume:
        last = "Z" + last
    return last.rjust(len(shape), "I")[-len(shape) :]
