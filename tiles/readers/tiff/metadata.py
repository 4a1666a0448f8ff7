"""Names, sizes and placement from OME, ImageJ, SVS and GeoTIFF. A dpi is never a pixel size."""

import math
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tifffile import TiffFile, TiffPage

from tileloupe.tiles import geo
from tileloupe.tiles.metadata import CHANNEL_AXIS, Metadata, PixelSize, Spacing, Tag
from tileloupe.tiles.readers.convert import fitting_profile
from tileloupe.tiles.readers.tiff.page import Conversion, orientation_of
from tileloupe.tiles.readers.tiff.structure import Pyramid
from tileloupe.tiles.series import is_turned
from tileloupe.tiles.tiff_tags import MAX_SAMPLE_VALUE
from tileloupe.tiles.units import MICROMETRE, convert, plain_unit

_ICC_PROFILE = 34675
_CHANNEL_NOTES = (
    *("Fluor", "EmissionWavelength", "EmissionWavelengthUnit"),
    *("ExcitationWavelength", "ExcitationWavelengthUnit"),
)
# Metadata that cannot be understood is no reason to refuse the pixels.
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, ElementTree.ParseError)


def describe(
    file: TiffFile, pyramid: Pyramid, conversion: Conversion
) -> tuple[Metadata, int | None]:
    """Also gives the bit depth, where the file states one."""
    page, layout = pyramid.levels[0].keyframe, conversion.format()
    stored_profile = page.tags.valueof(_ICC_PROFILE) or file.pages.first.tags.valueof(_ICC_PROFILE)
    profile, dropped = fitting_profile(stored_profile and bytes(stored_profile), conversion.is_rgb)
    found = Metadata(
        pyramid.name,
        is_rgb=conversion.is_rgb,
        nodata=conversion.nodata,
        icc_profile=profile,
    )
    found = replace(found, dropped=(*dropped, *_unread_neighbours(Path(file.filehandle.path))))
    bits = _stated_bits(page)
    with suppress(*_MALFORMED):
        if file.is_ome:
            pixels = _ome_pixels(file, pyramid.index)
            found, bits = _from_ome(found, pixels), int(pixels.get("SignificantBits", 0)) or bits
        elif file.is_imagej:
            found = _from_imagej(found, file.imagej_metadata or {}, page)
        elif file.is_svs and (mpp := re.search(r"\bMPP\s*=\s*([\d.,]+)", page.description)):
            size = float(mpp[1].replace(",", "."))
            found = replace(found, pixel_size=_pixel_size(size, size, MICROMETRE))
    with suppress(*_MALFORMED):
        found = _from_geotiff(found, page)
    planes = dict(pyramid.axes).get(CHANNEL_AXIS, 1) if layout.channels == 1 else layout.channels
    if len(found.channel_names) != planes or not any(found.channel_names):
        found = replace(found, channel_names=())
    if found.pixel_size and is_turned(orientation_of(page)):
        x, y, unit = found.pixel_size
        found = replace(found, pixel_size=PixelSize(y, x, unit))
    return found, bits if bits and 8 <= bits < 8 * layout.dtype.itemsize else None


def _unread_neighbours(path: Path) -> list[str]:
    beside = Path(f"{path}.msk"), Path(f"{path}.aux.xml"), path.with_suffix(".tfw")
    return [f"what {each.name} holds" for each in beside if os.path.isfile(each)]  # noqa: PTH113


def _stated_bits(page: TiffPage) -> int | None:
    value = page.tags.valueof(MAX_SAMPLE_VALUE)
    value = value[0] if isinstance(value, tuple) and value else value
    return value.bit_length() if isinstance(value, int) and not value & (value + 1) else None


def _pixel_size(x: float, y: float, unit: str) -> PixelSize | None:
    return PixelSize(x, y, plain_unit(unit)) if all(0 < v < math.inf for v in (x, y)) else None


def _spacing(size: Any, unit: str) -> Spacing | None:
    return Spacing(float(size), plain_unit(unit)) if size and 0 < float(size) < math.inf else None


def _ome_pixels(file: TiffFile, index: int) -> ElementTree.Element:
    return ElementTree.fromstring(file.ome_metadata or "").findall("{*}Image/{*}Pixels")[index]


def _from_ome(found: Metadata, pixels: ElementTree.Element) -> Metadata:
    units = {axis: pixels.get(f"PhysicalSize{axis}Unit", MICROMETRE) for axis in "XYZ"}
    x = float(pixels.get("PhysicalSizeX", 0))
    y = convert(float(pixels.get("PhysicalSizeY", 0)), units["Y"], units["X"]) or x
    channels = pixels.findall("{*}Channel")
    notes = ((name, tuple(each.get(name, "") for each in channels)) for name in _CHANNEL_NOTES)
    with suppress(*_MALFORMED):
        packed = [int(each.attrib["Color"]) for each in channels]
        colours = tuple((n >> 24 & 255, n >> 16 & 255, n >> 8 & 255) for n in packed)
        found = replace(found, channel_colours=colours)
    return replace(
        found,
        channel_names=tuple(each.get("Name", "") for each in channels),
        channel_notes=tuple((name, values) for name, values in notes if values and all(values)),
        pixel_size=_pixel_size(x, y, units["X"]),
        z_step=_spacing(pixels.get("PhysicalSizeZ"), units["Z"]),
        time_step=_spacing(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")),
    )


def _from_imagej(found: Metadata, notes: dict[str, Any], page: TiffPage) -> Metadata:
    labels, channels = notes.get("Labels") or (), int(notes.get("channels", 1))
    # There is a label for each plane. They are the channels' names only if they repeat as such.
    if channels > 1 and list(labels) == list(labels[:channels]) * (len(labels) // channels):
        found = replace(found, channel_names=tuple(map(str, labels[:channels])))
    found = replace(found, time_step=_spacing(notes.get("finterval"), str(notes.get("tunit", "s"))))
    unit = plain_unit(str(notes.get("unit", "")))
    if unit in ("", "pixel", "pixels", "px"):
        return found
    across, down = (page.tags.valueof(name, (1, 1)) for name in ("XResolution", "YResolution"))
    y = convert(down[1] / down[0], str(notes.get("yunit", unit)), unit)
    return replace(
        found,
        pixel_size=_pixel_size(across[1] / across[0], y, unit),
        z_step=_spacing(notes.get("spacing"), str(notes.get("zunit", unit))),
    )


def _from_geotiff(found: Metadata, page: TiffPage) -> Metadata:
    listed = (tag for code in geo.CODES if (tag := page.tags.get(code)))
    tags = tuple(Tag(tag.code, int(tag.dtype), tag.value) for tag in listed)
    if orientation_of(page) != 1 and geo.is_placed(tags):
        return replace(found, dropped=(*found.dropped, "the placement of a turned GeoTIFF"))
    size = geo.pixel_size(tags)
    return replace(
        found,
        geo_tags=geo.without_statistics(tags),
        pixel_size=found.pixel_size or (size and _pixel_size(*size)),
        channel_names=found.channel_names or geo.band_names(tags, page.samplesperpixel),
    )


def other_members(file: TiffFile, path: Path) -> tuple[Path, ...]:
    with suppress(*_MALFORMED):
        links = ElementTree.fromstring(file.ome_metadata or "").findall(".//{*}UUID")
        members = {path.parent / name for link in links if (name := link.get("FileName"))}
        return tuple(sorted(each for each in members - {path} if each.is_file()))
    return ()
