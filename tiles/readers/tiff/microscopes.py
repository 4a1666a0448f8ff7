"""The notes that microscopes and their programs write. tifffile parses them."""

from dataclasses import replace
from typing import Any

from tileloupe.tiles.readers.tiff.colours import colour_of, unpacked
from tileloupe.tiles.readers.tiff.findings import (
    Findings,
    in_micrometres,
    pixel_size,
    spacing,
    unless_malformed,
)
from tileloupe.tiles.units import METRES, MICROMETRE, convert, plain_unit

_RED_GREEN_BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
_MICRO_MANAGER, _GEL_UNIT = 51123, 33452


def zeiss_lsm(found: Findings) -> None:
    notes: Any = found.file.lsm_metadata
    axes = dict(found.pyramid.axes)
    with unless_malformed:
        found.state(pixel_size=in_micrometres(notes["VoxelSizeX"], notes["VoxelSizeY"], "m"))
    with unless_malformed:
        if "Z" in axes:
            found.state(z_step=spacing(convert(notes["VoxelSizeZ"], "m", MICROMETRE), MICROMETRE))
    with unless_malformed:
        if "T" in axes:
            found.state(time_step=spacing(notes["TimeIntervall"], "s"))
    colours = tuple(colour_of(rgba[:3]) for rgba in notes["ChannelColors"]["Colors"])
    if colours and colours != _RED_GREEN_BLUE:  # LSM calls any three channels RGB.
        found.metadata = replace(found.metadata, is_rgb=False)
    names = tuple(notes["ChannelColors"]["ColorNames"])
    found.state(channel_names=names[: found.channels], channel_colours=colours[: found.channels])


def metamorph_stack(found: Findings) -> None:
    notes: Any = found.file.stk_metadata
    unit = plain_unit(notes.get("CalibrationUnits", ""))
    with unless_malformed:
        if notes.get("SpatialCalibration", True) and unit in METRES:
            found.state(pixel_size=pixel_size(notes["XCalibration"], notes["YCalibration"], unit))
    if "Z" in dict(found.pyramid.axes):
        found.state(z_step=spacing(notes["ZDistance"][0], MICROMETRE))


def metaseries(found: Findings) -> None:
    notes: Any = found.file.metaseries_metadata
    plane = notes["PlaneInfo"]
    if not found.metadata.is_rgb and (name := plane.get("_IllumSetting_")):
        found.state(channel_names=(str(name),))
    x, y, unit = (plane[f"spatial-calibration-{key}"] for key in ("x", "y", "units"))
    if plane.get("spatial-calibration-state", True) and plain_unit(unit) in METRES:
        found.state(pixel_size=pixel_size(x, y, unit))


def fluoview(found: Findings) -> None:
    notes: Any = found.file.fluoview_metadata
    steps = {name.upper(): (step, unit) for name, _, _, step, unit in notes["Dimensions"]}
    for axis, field in (("Z", "z_step"), ("T", "time_step"), ("TIME", "time_step")):
        with unless_malformed:
            found.state(**{field: spacing(*steps[axis])})
    (x, unit), (y, y_unit) = steps["X"], steps["Y"]
    if plain_unit(unit) in METRES:
        found.state(pixel_size=pixel_size(x, convert(y, y_unit, unit), unit))


def micro_manager(found: Findings) -> None:
    notes: Any = found.file.micromanager_metadata
    summary = notes.get("Summary", {})
    with unless_malformed:
        size = summary.get("PixelSize_um") or found.page.tags.valueof(_MICRO_MANAGER)["PixelSizeUm"]
        found.state(pixel_size=in_micrometres(size, size, MICROMETRE))
    with unless_malformed:
        found.state(z_step=spacing(summary["z-step_um"], MICROMETRE))
    with unless_malformed:
        found.state(time_step=spacing(summary["Interval_ms"], "ms"))
    found.state(channel_names=tuple(map(str, summary["ChNames"])))
    found.state(channel_colours=tuple(map(unpacked, summary["ChColors"])))


def fei(found: Findings) -> None:
    notes: Any = found.file.fei_metadata
    scan = notes.get("Scan") or notes["EScan"]
    found.state(pixel_size=in_micrometres(scan["PixelWidth"], scan["PixelHeight"], "m"))


def zeiss_sem(found: Findings) -> None:
    notes: Any = found.file.sem_metadata
    _, size, unit = notes.get("ap_image_pixel_size") or notes["ap_pixel_size"]
    found.state(pixel_size=pixel_size(size, size, unit))


def olympus_sis(found: Findings) -> None:
    notes: Any = found.file.sis_metadata
    if notes["pixelsizex"] != 1:  # An uncalibrated image claims a metre.
        found.state(pixel_size=in_micrometres(notes["pixelsizex"], notes["pixelsizey"], "m"))


def pilatus(found: Findings) -> None:
    notes: Any = found.file.pilatus_metadata
    x, y = notes["Pixel_size"]
    found.state(pixel_size=in_micrometres(x, y, "m"))


def gel(found: Findings) -> None:
    found.state(value_unit=str(found.page.tags.valueof(_GEL_UNIT, "")))
